import { rethrowDiskFull } from "../process/write-failure.ts";
import { openBareRepository } from "./bare-repository.ts";
import { git, streamGit } from "./git.ts";
import { ensure, pin } from "./pin.ts";
import type { Remote, Repository } from "./types.ts";

/** The remote's copy in `gitDir`, which is made on first use and again if it was pruned. */
export function openRepository(gitDir: string, remote: Remote): Repository {
  const open = () => {
    try {
      openBareRepository({ gitDir, remote });
    } catch (error) {
      rethrowDiskFull(error);
    }
    return { gitDir, remote };
  };
  return {
    gitDir,
    remote,
    pin: async (refs, signal) => pin(open(), refs, signal).catch(rethrowDiskFull),
    ensure: async (commits, signal) => ensure(open(), commits, signal).catch(rethrowDiskFull),
    git: async (args, call) => git(args, { ...call, cwd: open().gitDir }),
    stream: (args, call) => streamGit(args, { ...call, cwd: open().gitDir }),
  };
}
