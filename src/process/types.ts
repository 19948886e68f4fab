import type { Bytes } from "../core/bytes.ts";
import type { Overlay } from "./overlay.ts";

export type SandboxMode = "bwrap" | "none";

/** A shell line from the policy, and what it is granted. */
export interface Command {
  run: string;
  /** Names of the worker's variables to pass on. */
  env: string[];
  network: boolean;
  mounts: string[];
}

export interface RunOptions {
  timeoutSeconds: number;
  /** Ends the command and all that it started. The call then rejects with the signal's reason. */
  signal: AbortSignal;
  stdin?: string;
  /** Gets all of stdout as it arrives. Without `maxStdoutBytes`, stderr is in it. */
  onOutput?: (chunk: Bytes) => void;
  /** Is given a way to read the whole lines that the command has printed so far. They are not masked. */
  onStart?: (readOutput: () => string) => void;
  /** Also return stdout whole, if it is no longer than this. */
  maxStdoutBytes?: number;
  /** The output quotes what other commands printed, so it is no sign that this one was killed. */
  quotesOthers?: boolean;
}

/** `signalled` is a crash. A command that is killed from outside has no ending: `runCommand` throws a transient Fault. */
export type Ending =
  { kind: "exited"; code: number } | { kind: "signalled"; signal: string } | { kind: "timed-out" };

export interface CommandResult {
  ending: Ending;
  /** stdout and stderr as bounded, readable text: whole lines from the start and the end. Not masked. */
  output: string;
  /** With `maxStdoutBytes`: all of stdout, or null if there was more. */
  stdout?: string | null;
  sandboxed: boolean;
  /** For the operator, never for an agent: what to grant, if the output looks as if the sandbox withheld it. */
  withheld: string | null;
  /** A folder of the command's whose volume ran out of space while it ran, if there was one. */
  fullFolder?: string;
}

/** Where a command runs. */
export interface RunLocation {
  sandbox: SandboxMode;
  /** The checkout: the working directory, writable. */
  tree: string;
  /** The command's private HOME, writable. */
  home: string;
  /** A folder on disk, for all else that a sandbox can write to, such as its /tmp. */
  temporary: string;
  /** In a sandbox: the overlay that holds `tree` and `home`. */
  overlay?: Overlay;
  /** Further folders to show read-only. */
  readable: string[];
  /** Folders to hide even if they lie inside the toolchain or a mount. */
  hidden: string[];
  /** Variables that gatefleet sets. */
  variables: Record<string, string>;
  /** Shows the checkout at a path that is the same for every checkout, so that what is built there can move. */
  atFixedPath?: boolean;
}
