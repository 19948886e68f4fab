import { GatefleetError } from "../core/errors.ts";
import type { Forge } from "../core/policy/forge.ts";

/** Where a repository lives on its forge. */
export interface Address {
  /** The forge's home page, without a final slash. */
  site: string;
  api: string;
  /** OWNER/NAME */
  repository: string;
}

/** `https://SITE/OWNER/NAME`, `ssh://HOST/OWNER/NAME` or `HOST:OWNER/NAME`. */
const CLONE_URL =
  /^(?:(?<http>https?:\/\/.+)\/|ssh:\/\/(?:[^@/]+@)?(?<host>[^:/]+)(?::\d+)?\/|(?:[^@/]+@)?(?<scp>[^:/]+):)(?<name>[\w.-]+\/[\w.-]+?)(?:\.git)?\/*$/;

/** What the policy leaves out is read from the repository's URL. */
export function addressOf(repo: string, forge: Forge): Address {
  const { http, host, scp, name } = CLONE_URL.exec(repo)?.groups ?? {};
  const given = forge.url ?? http ?? (name && `https://${host ?? scp}`);
  const repository = forge.repository ?? name;
  if (!given || !repository || !URL.canParse(given)) {
    throw new GatefleetError(
      "invalid",
      "The repository's URL does not say where it is on the forge. Set forge.url and forge.repository in the policy.",
    );
  }

  // People paste the API's address as readily as the home page's.
  const url = new URL(given);
  const cloud =
    forge.type === "github" && /^(?:api\.|www\.|ssh\.)?(github\.com|[\w-]+\.ghe\.com)$/.exec(url.host);
  if (cloud) return { site: `https://${cloud[1]}`, api: `https://api.${cloud[1]}`, repository };
  const site = url.origin + url.pathname.replace(/(\/api\/v\d)?\/*$/, "");
  return { site, api: `${site}/api/${forge.type === "github" ? "v3" : "v1"}`, repository };
}
