import { type ChildProcess, spawn } from "node:child_process";
import { Fault } from "../core/errors.ts";

const MAX_STDERR_CHARS = 16_000;

export interface ProgramOptions {
  env?: NodeJS.ProcessEnv;
  stdin?: string | Buffer;
  signal?: AbortSignal;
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

/** Runs a trusted program and yields its stdout. Leaving the loop ends the program and its children. */
export async function* streamProgram(
  program: string,
  args: string[],
  { env, stdin, signal }: ProgramOptions = {},
): AsyncGenerator<Buffer> {
  signal?.throwIfAborted();
  // A session of its own has no terminal, so that nothing it starts (ssh, say) can prompt.
  const child = spawn(program, args, { env, cwd: "/", detached: true });
  const ended = new Promise<number | null | Error>((resolve) => {
    child.once("error", resolve).once("close", resolve);
  });
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-MAX_STDERR_CHARS);
  });
  // A program that exits without reading its input is judged by its exit code.
  child.stdin.on("error", () => {}).end(stdin);
  const stop = () => {
    if (child.exitCode === null && child.signalCode === null) killGroup(child);
  };
  signal?.addEventListener("abort", stop);
  try {
    yield* child.stdout;
    const ending = await ended;
    signal?.throwIfAborted();
    if (ending instanceof Error) throw startFault(program, ending);
    if (ending !== 0) throw new ProgramError(program, ending, stderr.trim());
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
  }
}

/** Runs a trusted program and returns its stdout. Throws a ProgramError unless it exits 0. */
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
export function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // The group is already empty.
  }
}
