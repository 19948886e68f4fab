import { createRequire } from "node:module";

export const { version } = createRequire(import.meta.url)("gatefleet/package.json") as { version: string };
