import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { SandboxMode } from "../process/types.ts";
import { git, streamGit } from "./git.ts";
import { openStore } from "./objects.ts";
import { ensure, pin } from "./pin.ts";
import { prune } from "./prune.ts";
import { Scratch } from "./scratch.ts";
import { digest } from "./setup.ts";
import type { Remote, Repository } from "./types.ts";
import { createWorkspaces } from "./workspaces.ts";

export { checkRemote } from "./refs.ts";

export interface CacheOptions {
  /** gatefleet's data directory. Any number of processes on one host may share it. */
  home: string;
  sandbox: SandboxMode;
  /** What `prune` brings the repositories, checkouts and setup caches down to. */
  maxBytes: number;
  /** Called before a sandboxed command is given the network. It throws a Fault to refuse the command. */
  guardNetwork?: () => Promise<void>;
}

export interface Cache {
  repository(remote: Remote): Repository;
  /** Frees what dead processes left, and what is over the limit. Safe beside running checks. */
  prune(): Promise<void>;
  /** Removes this process's own files. Idle checkouts stay for the next process. */
  close(): Promise<void>;
}

/** Touches the disk only once a repository is asked for. */
export function openCache(options: CacheOptions): Cache {
  let realHome: string | undefined;
  let scratch: Promise<Scratch> | undefined;
  let pruning: Promise<void> | undefined;

  /** Without links, since commands report their real working directory. */
  function home(): string {
    if (!realHome) mkdirSync(options.home, { recursive: true, mode: 0o700 });
    return (realHome ??= realpathSync(options.home));
  }

  function openScratch(): Promise<Scratch> {
    return (scratch ??= Scratch.open(join(home(), "work")).catch((error: unknown) => {
      scratch = undefined;
      throw error;
    }));
  }

  function repository(remote: Remote): Repository {
    const gitDir = join(home(), "repositories", `${digest(remote.url)}.git`);
    const store = () => {
      openStore({ gitDir, remote });
      return { gitDir, remote };
    };
    return {
      gitDir,
      remote,
      pin: async (refs, signal) => pin(store(), refs, signal),
      ensure: async (commits, signal) => ensure(store(), commits, signal),
      git: async (args, call) => git(args, { ...call, cwd: store().gitDir }),
      stream: (args, call) => streamGit(args, { ...call, cwd: store().gitDir }),
      workspaces: (request) =>
        createWorkspaces(async () => {
          const projectFolder = join(home(), "projects", digest([remote.url, request.scope]));
          mkdirSync(projectFolder, { recursive: true, mode: 0o700 });
          const { sandbox, guardNetwork } = options;
          return {
            home: home(),
            sandbox,
            guardNetwork,
            store: store(),
            scratch: await openScratch(),
            projectFolder,
            request,
          };
        }),
    };
  }

  return {
    repository,
    prune: () =>
      (pruning ??= openScratch()
        .then((own) => prune(home(), options.maxBytes, own))
        .finally(() => (pruning = undefined))),
    async close() {
      await Promise.allSettled([pruning]);
      const own = scratch;
      scratch = undefined;
      await (await own)?.close();
    },
  };
}
