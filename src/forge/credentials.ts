import type { Remote } from "../git/types.ts";
import type { ForgeSettings } from "./forge.ts";
import { FORGES } from "./forges.ts";

/** The Authorization header for git over HTTP. Throws if a variable that the policy names is not set. */
export function gitAuthorization(url: string, settings: ForgeSettings): Remote["authorization"] {
  return FORGES[settings.type].open(url, settings).gitAuthorization(url);
}
