import { resolve } from "node:path";
import { ProgramError } from "../process/program.ts";
import { callLocal, isLocal } from "./remote.ts";
import type { Remote } from "./types.ts";

/** If a local repository is a partial clone: its promisor remote, and the newest commits behind these that came from there. */
export async function findPromisor(
  clone: Remote,
  commits: string[],
  signal: AbortSignal,
): Promise<{ remote: Remote; commits: string[] } | undefined> {
  if (!isLocal(clone)) return undefined;
  const ask = (...args: string[]) =>
    callLocal(clone, args, { signal }).catch((error: unknown) => {
      if (error instanceof ProgramError) return "";
      throw error;
    });
  const name = /^remote\.(.+)\.promisor true$/m.exec(
    await ask("config", "--get-regexp", String.raw`^remote\..*\.promisor$`),
  )?.[1];
  if (!name) return undefined;

  const url = (await ask("config", `remote.${name}.url`)).trim();
  const lines = (await ask("rev-list", "--boundary", ...commits, "--not", `--remotes=${name}`)).split("\n");
  const boundary = lines.flatMap((line) => (line.startsWith("-") ? line.slice(1) : []));
  const promised = [...boundary, ...commits.filter((commit) => !lines.includes(commit))];
  return { remote: { url: url.includes(":") ? url : resolve(clone.url, url) }, commits: promised };
}
