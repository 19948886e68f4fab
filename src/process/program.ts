import type { ChildProcess } from "node:child_process";
import { Fault } from "../core/errors.ts";
import { CLEAN_UP_SECONDS, spawnTied } from "./reaper.ts";
import { findDiskFull } from "./write-failure.ts";

const MAX_STDERR_BYTES = 16_000;

export interface ProgramOptions {
  env?: NodeJS.ProcessEnv;
  stdin?: string | Buffer;
  signal?: AbortSignal;
  /** Gets what the program writes to stderr, and to descriptor 3, which it then has. */
  onActivity?: (chunk: Buffer) => void;
}

/** One of gatefleet's own tools ended badly. */
export class ProgramError extends Error {
  override readonly name = "ProgramError";
  readonly exitCode: number | null;
  readonly stderr: string;
  readonly stdout: string;

  constructor(program: string, exitCode: number | null, stderr: string, stdout = "") {
    super(`${program} failed: ${stderr || (exitCode === null ? "it was killed" : `exit code ${exitCode}`)}`);
    this.exitCode = exitCode;
    this.stderr = stderr;
    this.stdout = stdout;
  }
}

/** Runs a trusted program and yields its stdout. Leaving the loop, or dying, ends the program and its children. */
export async function* streamProgram(
  program: string,
  args: string[],
  { env, stdin, signal, onActivity }: ProgramOptions = {},
): AsyncGenerator<Buffer> {
  signal?.throwIfAborted();
  const stdio = Array<"pipe">(onActivity ? 4 : 3).fill("pipe");
  // A session of its own has no terminal, so that nothing it starts (ssh, say) can prompt.
  const child = spawnTied(program, args, { env, cwd: "/", stdio });
  let closed = false;
  const ended = new Promise<number | null | Error>((resolve) => {
    child.once("error", resolve).once("close", resolve);
  }).finally(() => (closed = true));
  if (onActivity) {
    child.stderr.on("data", onActivity);
    const trace = child.stdio[3]?.on("data", onActivity).on("error", () => {});
    // A daemon that the program started, such as git's credential cache, may keep the descriptor open.
    child.once("exit", () => trace?.destroy());
  }
  let stderr = Buffer.alloc(0);
  child.stderr.on("data", (chunk: Buffer) => {
    stderr = Buffer.concat([stderr, chunk]).subarray(-MAX_STDERR_BYTES);
  });
  // A program that exits without reading its input is judged by its exit code.
  child.stdin.on("error", () => {}).end(stdin);
  const stop = () => {
    if (closed) return;
    killGroup(child, "SIGTERM");
    setTimeout(killGroup, CLEAN_UP_SECONDS * 1000, child).unref();
    // A daemon that has left the group, such as ssh's shared connection, would keep stderr open.
    child.stderr.destroy();
  };
  signal?.addEventListener("abort", stop);
  try {
    yield* child.stdout;
    const ending = await ended;
    signal?.throwIfAborted();
    if (ending instanceof Error) throw startFault(program, ending);
    const complaint = stderr.toString().trim();
    if (ending !== 0) throw findDiskFull(complaint) ?? new ProgramError(program, ending, complaint);
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
  }
}

/** Runs a trusted program and returns its stdout. Throws a ProgramError, or a DiskFullError, unless it exits 0. */
export async function runProgram(program: string, args: string[], options?: ProgramOptions): Promise<Buffer> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of streamProgram(program, args, options)) chunks.push(chunk);
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    throw new ProgramError(program, error.exitCode, error.stderr, Buffer.concat(chunks).toString());
  }
  return Buffer.concat(chunks);
}

export function startFault(program: string, error: NodeJS.ErrnoException): Fault {
  return error.code === "ENOENT"
    ? new Fault(`${program} is not installed, or not on PATH. Install it and try again.`)
    : new Fault(`${program} could not be started: ${error.message}`, { transient: true });
}

/** Kills a child that was spawned `detached`, with the rest of its process group. */
export function killGroup({ pid }: ChildProcess, signal: NodeJS.Signals = "SIGKILL"): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {
    // The group is already empty.
  }
}
