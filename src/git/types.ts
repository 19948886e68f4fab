import type { Bytes } from "../core/bytes.ts";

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
  baseTip: string;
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
  git(args: string[], options?: GitOptions): Promise<Bytes>;
  /** The same for output of any size. Leaving the loop ends git. */
  stream(args: string[], options?: GitOptions): AsyncIterable<Bytes>;
}

export interface GitOptions {
  stdin?: string | Bytes;
  signal?: AbortSignal;
}

export interface ChangedFile {
  /** The path at the head; for a deleted file, at the base. */
  path: string;
  status: "added" | "modified" | "deleted" | "renamed";
  /** For a renamed file, its path at the base. */
  oldPath?: string;
}

/** The diff from a merge base to a head. It is read from the cache, never from a tree that the change's code ran in. */
export interface Change<Source extends Repository = Repository> {
  readonly repository: Source;
  readonly base: string;
  readonly head: string;
  /** Every changed file. Throws a Fault when the change is past a stated limit. */
  files(): Promise<ChangedFile[]>;
  /** The unified diff, file by file, whatever the change's .gitattributes say. */
  patches(): AsyncIterable<{ file: ChangedFile; text: string }>;
}
