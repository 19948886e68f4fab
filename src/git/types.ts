import type { Setup } from "../core/policy/setup.ts";
import type { Command, CommandResult, RunOptions } from "../process/types.ts";

export interface Remote {
  /** A URL, or an absolute path. */
  url: string;
  /** The value of an HTTP Authorization header. It reaches no URL, argument, log or file. */
  authorization?: () => Promise<string>;
}

/** A submission's refs, pinned to commits. */
export interface Pinned {
  head: string;
  /** The branch that `head` named, if it named one. */
  branch: string | null;
  baseBranch: string;
  /** The merge base of the two. */
  base: string;
}

/** A bare repository in the cache. No change's code can write to it. */
export interface Repository {
  readonly gitDir: string;
  readonly remote: Remote;
  /** Fetches and pins. `base` defaults to the remote's default branch. Throws a GatefleetError. */
  pin(refs: { head: string; base?: string }, signal?: AbortSignal): Promise<Pinned>;
  /** Fetches whichever of these commits the cache lacks. */
  ensure(commits: string[], signal: AbortSignal): Promise<void>;
  /** Runs git on the cache and returns stdout. */
  git(args: string[], options?: GitOptions): Promise<Buffer>;
  /** The same for output of any size. Leaving the loop ends git. */
  stream(args: string[], options?: GitOptions): AsyncIterable<Buffer>;
  /** Hands out trees for one gate run or agent run. */
  workspaces(request: WorkspaceRequest): Workspaces;
}

export interface GitOptions {
  stdin?: string | Buffer;
  signal?: AbortSignal;
}

export interface WorkspaceRequest {
  /** The project. Nothing that is kept between changes is shared across scopes. */
  scope: string;
  base: string;
  head: string;
  setup: Setup | undefined;
  /** False for a fork's pull request: no command gets the variables that the policy names. */
  passVariables: boolean;
  signal: AbortSignal;
  /** Receives the output of `setup`. */
  log: (text: string) => void;
}

export interface OpenOptions {
  /** Default: `head`. */
  commit?: "head" | "base";
  /** For scanners: undo whatever `setup` did to tracked files, so that it cannot hide them from the scan. */
  restoreTracked?: boolean;
  /** For scanners: use what `setup` makes of the base, so that none of the change's code has run in the tree. */
  baseSetup?: boolean;
  /** For agents: a tree that cannot be set up is handed out as it is, since that may be what needs fixing. */
  evenIfSetupFails?: boolean;
}

export interface Workspaces {
  /**
   * A pristine tree, set up, in which git works. `setup` runs at most once for each commit.
   * Throws SetupFailure when setup works on the base but not on the head, and a Fault when it works on neither.
   */
  open(options?: OpenOptions): Promise<Workspace>;
  /** Gives back every tree opened so far. Called after each check. */
  release(): Promise<void>;
  /** Also drops what was kept between checks. */
  close(): Promise<void>;
}

export interface Workspace {
  /** The tree's root, for the worker and for commands alike. */
  readonly path: string;
  run(command: Command, options: RunOptions): Promise<CommandResult>;
  /** The regular files that match a glob, relative to the root and sorted. Links are not followed. */
  find(glob: string): Promise<string[]>;
  /** A regular file's bytes; null if there is none inside the tree. Throws a Fault past `maxBytes`. */
  read(path: string, maxBytes: number): Promise<Buffer | null>;
  /** Removes a file inside the tree, such as a stale report that the change committed. */
  remove(path: string): Promise<void>;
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

export interface ChangedFile {
  /** The path at the head; for a deleted file, at the base. */
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /** For a renamed file, its path at the base. */
  oldPath?: string;
}

/** The diff from a merge base to a head. It is read from the cache, never from a tree that the change's code ran in. */
export interface Change {
  readonly repository: Repository;
  readonly base: string;
  readonly head: string;
  /** Every changed file. Throws a Fault when the change is past a stated limit. */
  files(): Promise<ChangedFile[]>;
  /** The unified diff, file by file, whatever the change's .gitattributes say. */
  patches(): AsyncIterable<{ file: ChangedFile; text: string }>;
}
