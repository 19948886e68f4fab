import type { Forge, ForgeSettings } from "./forge.ts";
import { gitea } from "./gitea.ts";
import { github } from "./github/github.ts";

export const FORGES: Record<ForgeSettings["type"], Forge> = { github, gitea };
