import { GatefleetError } from "../../core/errors.ts";
import type { Address, ForgeSettings } from "../forge.ts";

/** `https://HOST/OWNER/NAME`, `ssh://HOST/OWNER/NAME` or `HOST:OWNER/NAME`. */
const CLONE_URL =
  /^(?:(?<http>https?:\/\/.+)\/|ssh:\/\/(?:[^@/]+@)?(?<host>[^:/]+)(?::\d+)?\/|(?:[^@/]+@)?(?<scp>[^:/]+):)(?<name>[\w.-]+\/[\w.-]+?)(?:\.git)?\/*$/;

/** What the policy leaves out is read from the repository's URL. */
export function parseAddress(repo: string, settings: ForgeSettings, apiPath: string): Address {
  const { http, host, scp, name } = CLONE_URL.exec(repo)?.groups ?? {};
  const given = settings.url ?? http ?? (name && `https://${host ?? scp}`);
  const repository = settings.repository ?? name;
  if (!given || !repository || !URL.canParse(given)) {
    throw new GatefleetError(
      "invalid",
      "The repository's URL does not say where it is on the forge. Set forge.url and forge.repository in the policy.",
    );
  }

  // Users may give the API's URL in place of the home page's.
  const url = new URL(given);
  const homeUrl = url.origin + url.pathname.replace(/(\/api\/v\d)?\/*$/, "");
  return { homeUrl, apiUrl: homeUrl + apiPath, repository };
}
