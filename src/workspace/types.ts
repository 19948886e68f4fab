import type { Bytes } from "../core/bytes.ts";
import type { Setup } from "../core/policy/setup.ts";
import type { CloneRefs } from "../git/clone-refs.ts";
import type { Repository } from "../git/types.ts";
import type { Command, CommandResult, RunOptions } from "../process/types.ts";

/** A repository in the cache, with the checkouts and setup caches that are kept beside it. */
export interface CachedRepository extends Repository {
  /** Hands out trees for one gate run or agent run. */
  workspaces(request: WorkspaceRequest): Workspaces;
}

export interface WorkspaceRequest {
  /** The project. Nothing that is kept between changes is shared across scopes. */
  scope: string;
  /** The base's tip. */
  base: string;
  /** What is checked out by default: a commit of the remote's, or its merge with the base. Both are in the cache. */
  head: string;
  /** Build caches are shared only between requests that have the same, such as the base's branch. */
  lineage?: string;
  /** The branches and tags that a checkout has. */
  refs?: CloneRefs;
  setup: Setup | undefined;
  /** False for a fork's pull request: no command gets the variables that the policy names. */
  passVariables: boolean;
  signal: AbortSignal;
  /** Receives the output of `setup`. */
  log: (text: string) => void;
  /** Receives a way to read what a running command has printed. It stands in the log until `log` is next called. */
  logLive?: (read: () => string) => void;
}

/** With `signal` and `log`, making the tree belongs to one check run rather than to the whole request. */
export interface OpenOptions extends Partial<Pick<WorkspaceRequest, "signal" | "log" | "logLive">> {
  /** Default: `head`. */
  commit?: "head" | "base" | { id: string };
  /**
   * Only commands need to see the tree, so it may be an overlay. Then `path` is good only inside them, and `find`
   * and `read` see only what they wrote.
   */
  forCommands?: boolean;
  /** With `forCommands`: names the build caches to use, which a tree of the base also fills. */
  buildKey?: string;
  /** For scanners: undo whatever `setup` did to tracked files, so that it cannot hide them from the scan. */
  restoreTracked?: boolean;
  /** For scanners: use what `setup` makes of the base, so that none of the change's code has run in the tree. */
  baseSetup?: boolean;
  /**
   * For agents: a tree that cannot be set up is handed out as it is, since that may be what needs fixing.
   * A transient fault is still thrown.
   */
  evenIfSetupFails?: boolean;
}

export interface Workspaces {
  /**
   * A pristine tree, set up, in which git works. `setup` runs at most once for each commit.
   * Throws SetupFailure when setup works on the base but not on the head, and a Fault when it works on neither
   * or an outage stops it.
   */
  open: (options?: OpenOptions) => Promise<Workspace>;
  /** Gives back the trees that were opened with this signal, or all of them. */
  release(signal?: AbortSignal): Promise<void>;
  /** Also drops what was kept between checks. */
  close(): Promise<void>;
}

export interface WorkspaceRunOptions extends RunOptions {
  /** Variables for this run. One that the command is granted by name wins over them. */
  variables?: Record<string, string>;
  /** Logs the output under this line, from the moment that it is printed. */
  heading?: string;
}

export interface Workspace {
  /** The tree's root, for the worker and for commands alike. */
  readonly path: string;
  run(command: Command, options: WorkspaceRunOptions): Promise<CommandResult>;
  /** The regular files that match a glob, relative to the root and sorted. Links are not followed. */
  find(glob: string): Promise<string[]>;
  /** A regular file's bytes; null if there is none inside the tree. Throws a Fault past `maxBytes`. */
  read(path: string, maxBytes: number): Promise<Bytes | null>;
  /** Removes a file inside the tree, such as a stale report that the change committed. */
  remove(path: string): Promise<void>;
  /** Removes the files that match a glob. */
  clear(glob: string): Promise<void>;
}

/** `setup` works on the base and fails on the change, so the change is at fault. */
export class SetupFailure extends Error {
  override readonly name = "SetupFailure";
  readonly result: CommandResult;

  constructor(result: CommandResult) {
    super("setup works on the base but fails on this change");
    this.result = result;
  }
}
