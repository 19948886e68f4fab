import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { openBareRepository } from "../git/bare-repository.ts";
import { openRepository } from "../git/repository.ts";
import type { Remote } from "../git/types.ts";
import { probeOverlay } from "../process/probe.ts";
import type { SandboxMode } from "../process/types.ts";
import { rethrowDiskFull } from "../process/write-failure.ts";
import { digest } from "./digest.ts";
import { prune } from "./prune.ts";
import { Scratch } from "./scratch.ts";
import type { CachedRepository } from "./types.ts";
import { createWorkspaces } from "./workspaces.ts";

export interface CacheOptions {
  /** gatefleet's data directory. Any number of processes on one host may share it. */
  home: string;
  sandbox: SandboxMode;
  /** False makes every tree a copy. */
  overlay?: boolean;
  /** What `prune` brings the repositories, checkouts and setup caches down to. */
  maxBytes: number;
  /** Called before a sandboxed command is given the network. It throws a Fault to refuse the command. */
  guardNetwork?: () => Promise<void>;
}

export interface Cache {
  repository(remote: Remote): CachedRepository;
  /** Null if trees can be overlays here. Otherwise why they are copies. */
  probeOverlay(): Promise<string | null>;
  /** Frees what dead processes left, and what is over the limit. Safe beside running checks. */
  prune(): Promise<void>;
  /** Removes this process's own files. Idle checkouts stay for the next process. */
  close(): Promise<void>;
}

/** Touches the disk only once a repository is asked for. */
export function openCache(options: CacheOptions): Cache {
  let realHome: string | undefined;
  let scratch: Promise<Scratch> | undefined;
  let probed: Promise<string | null> | undefined;
  let pruning: Promise<void> | undefined;

  /** Without links, since commands report their real working directory. */
  function home(): string {
    try {
      if (!realHome) mkdirSync(options.home, { recursive: true, mode: 0o700 });
    } catch (error) {
      rethrowDiskFull(error);
    }
    return (realHome ??= realpathSync(options.home));
  }

  function openScratch(): Promise<Scratch> {
    return (scratch ??= Scratch.open(join(home(), "work")).catch((error: unknown) => {
      scratch = undefined;
      throw error;
    }));
  }

  async function tryOverlay(): Promise<string | null> {
    if (options.sandbox === "none") return "there is no sandbox";
    if (options.overlay === false) return "GATEFLEET_TREES is copy";
    const own = await openScratch();
    const folder = own.newPath();
    try {
      return await probeOverlay(folder);
    } finally {
      own.discard(folder);
      await own.empty();
    }
  }

  function probeOverlayOnce(): Promise<string | null> {
    return (probed ??= tryOverlay().catch((error: unknown) => {
      probed = undefined;
      throw error;
    }));
  }

  function repository(remote: Remote): CachedRepository {
    const gitDir = join(home(), "repositories", `${digest(remote.url)}.git`);
    return {
      ...openRepository(gitDir, remote),
      workspaces: (request) =>
        createWorkspaces(async () => {
          const projectFolder = join(home(), "projects", digest([remote.url, request.scope]));
          mkdirSync(projectFolder, { recursive: true, mode: 0o700 });
          openBareRepository({ gitDir, remote });
          const { sandbox, guardNetwork } = options;
          return {
            home: home(),
            sandbox,
            guardNetwork,
            probeOverlay: probeOverlayOnce,
            bare: { gitDir, remote },
            scratch: await openScratch(),
            projectFolder,
            request,
          };
        }),
    };
  }

  return {
    repository,
    probeOverlay: probeOverlayOnce,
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
