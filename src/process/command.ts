import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync } from "node:fs";
import type { Socket } from "node:net";
import { Fault } from "../core/errors.ts";
import { adviseOnSandbox } from "../core/sandbox-advice.ts";
import { throwIfDiskFilled, watchDisks } from "./disk-space.ts";
import { commandEnvironment } from "./environment.ts";
import { homeLinks, parseMounts } from "./mounts.ts";
import { BoundedOutput, lastLines } from "./output.ts";
import { withOverlay } from "./overlay.ts";
import { openInput, openPipe } from "./pipes.ts";
import { killGroup, startFault } from "./program.ts";
import { SANDBOX_HOME, describeUsers, sandboxArguments } from "./sandbox.ts";
import { endingOf, throwIfKilled } from "./signals.ts";
import { startTimeLimit } from "./time-limit.ts";
import type { Command, CommandResult, Ending, RunLocation, RunOptions } from "./types.ts";

/** How long to wait for the end of the output, in case an unsandboxed process escaped and keeps the pipe open. */
const DRAIN_SECONDS = 2;

/** When memory runs out, the kernel kills the largest command rather than the worker or its database. */
const DIE_FIRST = "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null";

// Descriptor 3 leads to the worker. A line on it proves that the command started, and fails if the worker is gone.
// In the sandbox this shell is process 1, so everything else ends with it.
const SANDBOXED = `echo >&3 || exit; exec 3>&-; ${DIE_FIRST}; /bin/sh -c "$1"; exit $?`;

// The watchdog wakes when the worker closes descriptor 3 or dies. It finds those of the command's
// processes that left the group by a variable that they inherited.
const WATCHED = `
(
  trap '' HUP INT TERM
  read -r _ <&3
  kill -9 $(grep -lsF "GATEFLEET_COMMAND_ID=$2" /proc/[0-9]*/environ | cut -d/ -f3)
  kill -9 0
) </dev/null >/dev/null 2>&1 &
echo >&3 || exit
${DIE_FIRST}
export GATEFLEET_COMMAND_ID="$2"
exec /bin/sh -c "$1" 3>&-`;

/**
 * Runs a policy's shell line. When it returns, nothing that the line started is left.
 * Throws a transient Fault if the command was killed from outside, since that says nothing about the change.
 */
export async function runCommand(
  command: Command,
  location: RunLocation,
  options: RunOptions,
): Promise<CommandResult> {
  const { signal, maxStdoutBytes } = options;
  signal.throwIfAborted();
  const sandboxed = location.sandbox === "bwrap";
  const mounts = parseMounts(command.mounts);
  const line = homeLinks(mounts) + command.run;
  const env = commandEnvironment(command, sandboxed ? SANDBOX_HOME : location.home, location);
  const { overlay } = location;
  const confined = sandboxed
    ? [
        "bwrap",
        ...sandboxArguments(location, mounts, command.network),
        "/bin/sh",
        "-c",
        SANDBOXED,
        "sh",
        line,
      ]
    : ["/bin/sh", "-c", WATCHED, "sh", line, randomUUID()];
  const [program = "", ...args] = overlay ? withOverlay(overlay, confined) : confined;
  const cwd = overlay?.folder ?? location.tree;

  // One pipe for both streams keeps their order.
  const out = await openPipe();
  const err = maxStdoutBytes === undefined ? out : await openPipe();
  const pipes = [...new Set([out, err])];
  const input = options.stdin === undefined ? "ignore" : openInput(options.stdin);
  const users = sandboxed ? [openInput(describeUsers())] : [];
  let child;
  try {
    child = spawn(program, args, {
      cwd,
      env,
      detached: true,
      stdio: [input, out.writeFd, err.writeFd, "pipe", ...users],
    });
  } finally {
    for (const fd of [...pipes.map(({ writeFd }) => writeFd), ...users]) closeSync(fd);
    if (input !== "ignore") closeSync(input);
  }

  // Two pipes are kept apart: interleaving them could split a line, and a secret in it.
  const outputs = pipes.map(({ reader }) => {
    const kept = new BoundedOutput();
    reader.on("data", (chunk: Buffer) => kept.add(chunk));
    return kept;
  });
  options.onStart?.(() => outputs.map((kept) => kept.wholeLines()).join(""));
  if (options.onOutput) out.reader.on("data", options.onOutput);
  const stdout: Buffer[] = [];
  let stdoutBytes = 0;
  if (maxStdoutBytes !== undefined) {
    out.reader.on("data", (chunk: Buffer) => {
      stdoutBytes += chunk.length;
      if (stdoutBytes <= maxStdoutBytes) stdout.push(chunk);
    });
  }
  const lifeline = child.stdio[3] as Socket;
  let started = false;
  lifeline.on("data", () => (started = true));
  const streams = [lifeline, ...pipes.map((pipe) => pipe.reader)];
  const drained = Promise.all(
    streams.map((stream) => new Promise((resolve) => stream.on("error", () => {}).once("close", resolve))),
  );

  const writableMounts = mounts.filter((mount) => mount.writable).map((mount) => mount.path);
  const disks = watchDisks([cwd, ...writableMounts, ...(sandboxed ? [] : ["/tmp"])]);
  const { promise: ended, cancel } = awaitEnding(child, options);
  const ending = await ended;
  cancel();
  await disks.stop();
  if (sandboxed) killGroup(child);
  lifeline.end();
  const cancelDrainLimit = startTimeLimit(DRAIN_SECONDS, () => {
    killGroup(child);
    // After one more poll, so that a stalled event loop loses no output.
    setImmediate(() => streams.forEach((stream) => stream.destroy()));
  });
  await drained;
  cancelDrainLimit();

  signal.throwIfAborted();
  if (ending instanceof Error) throw startFault(program, ending);
  const output = outputs
    .map((kept) => kept.text())
    .reduce((a, b) => (a && b && !a.endsWith("\n") ? `${a}\n${b}` : a + b));
  const result = {
    ending,
    output,
    ...(maxStdoutBytes !== undefined && {
      stdout: stdoutBytes > maxStdoutBytes ? null : Buffer.concat(stdout).toString(),
    }),
    sandboxed,
    withheld: sandboxed ? adviseOnSandbox(command, output, location.tree) : null,
    fullFolder: disks.findFull(output),
  };
  throwIfKilled(command, result, options.quotesOthers ? "" : output);
  if (!started && ending.kind !== "timed-out") {
    throwIfDiskFilled(result);
    throw new Fault(`The sandbox could not start: ${output.trim()}. Run \`gatefleet doctor\`.`);
  }
  return result;
}

/** Settles when the child exits, cannot start, runs out of time or is aborted. */
function awaitEnding(child: ReturnType<typeof spawn>, { signal, timeoutSeconds }: RunOptions) {
  let cancel = () => {};
  const promise = new Promise<Ending | Error>((resolve) => {
    const cutShort = () => resolve({ kind: "timed-out" });
    const cancelLimit = startTimeLimit(timeoutSeconds, cutShort);
    signal.addEventListener("abort", cutShort);
    if (signal.aborted) cutShort();
    child.once("error", resolve).once("exit", (code, name) => resolve(endingOf(code, name)));
    cancel = () => {
      cancelLimit();
      signal.removeEventListener("abort", cutShort);
    };
  });
  return { promise, cancel };
}

export function succeeded({ ending }: CommandResult): boolean {
  return ending.kind === "exited" && ending.code === 0;
}

/** How a command ended and its last lines, whole, for a Fault's reason. */
export function describeFailure({ ending, output, withheld }: CommandResult): string {
  const how =
    ending.kind === "exited"
      ? `exited with code ${ending.code}`
      : ending.kind === "signalled"
        ? `was killed by ${ending.signal}`
        : "ran past its timeoutSeconds";
  return [`${how}.`, lastLines(output), withheld].filter(Boolean).join("\n");
}
