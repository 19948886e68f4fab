import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Fault, messageOf } from "../core/errors.ts";
import { describeFailure, runCommand, succeeded } from "./command.ts";
import { quote } from "./mounts.ts";
import { createOverlay, mergedFolder } from "./overlay.ts";
import type { CommandResult, SandboxMode } from "./types.ts";

const NOTHING_SHOWN = { readable: [], hidden: [], variables: {} };
const PROBE_LIMITS = { timeoutSeconds: 30, signal: new AbortController().signal };
const WITHOUT = "or set GATEFLEET_SANDBOX=none to run changes' code unconfined.";

/** Null if the sandbox works here; otherwise what is missing and how to fix it. */
export async function probeSandbox(): Promise<string | null> {
  if (process.platform !== "linux") return `The sandbox needs Linux: run the worker there, ${WITHOUT}`;
  let problem: string;
  try {
    const result = await runInEmptyTree("true", "bwrap", []);
    if (succeeded(result)) return null;
    problem = describeFailure(result);
  } catch (error) {
    problem = messageOf(error);
  }
  if (problem.startsWith("bwrap is not installed")) {
    return `The sandbox needs bubblewrap: install it (apt install bubblewrap, dnf install bubblewrap), ${WITHOUT}`;
  }
  return (
    `bubblewrap cannot make a sandbox here (${/bwrap: (.*?)\.*( Run `|$)/m.exec(problem)?.[1] ?? problem}): ` +
    "allow unprivileged user namespaces. On Ubuntu 24.04 or later, run " +
    "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0` on the host, even if this is a container. " +
    "Under Docker or Compose, also give the container the security options seccomp=unconfined, " +
    `apparmor=unconfined and systempaths=unconfined. Do that, ${WITHOUT}`
  );
}

/** Null if a sandbox can have an overlay on the volume of `folder`, which is new and the caller's to remove. Otherwise why not. */
export async function probeOverlay(folder: string): Promise<string | null> {
  const layer = join(folder, "layer");
  await mkdir(join(layer, "tree/old/inner"), { recursive: true });
  const overlay = createOverlay({ folder, layers: [layer] });
  const tree = join(mergedFolder(overlay), "tree");
  // Replacing a folder needs extended attributes, which some file systems lack although they let the mount through.
  const run = "rm -r old && mkdir old && ! test -e old/inner";
  const result = await runCommand(
    { run, env: [], network: false, mounts: [] },
    { ...NOTHING_SHOWN, sandbox: "bwrap", tree, home: tree, temporary: folder, overlay, atFixedPath: true },
    PROBE_LIMITS,
  ).catch((error: unknown) => {
    if (error instanceof Fault && !error.details.transient) return error;
    throw error;
  });
  if (result instanceof Fault) return result.message.replace(/\.? Run `gatefleet doctor`\.$/, "");
  return succeeded(result) ? null : result.output.trim() || "a folder cannot be replaced in it";
}

/** Where a policy's command would find a program, or null if it would not. */
export async function findProgram(
  name: string,
  { sandbox = "bwrap", mounts = [] }: { sandbox?: SandboxMode; mounts?: string[] } = {},
): Promise<string | null> {
  const result = await runInEmptyTree(`command -v -- ${quote(name)}`, sandbox, mounts);
  return succeeded(result) ? result.output.trim() : null;
}

async function runInEmptyTree(run: string, sandbox: SandboxMode, mounts: string[]): Promise<CommandResult> {
  const tree = await realpath(await mkdtemp(join(tmpdir(), "gatefleet-probe-")));
  try {
    return await runCommand(
      { run, env: [], network: false, mounts },
      { sandbox, tree, home: tree, temporary: tree, ...NOTHING_SHOWN },
      PROBE_LIMITS,
    );
  } finally {
    await rm(tree, { recursive: true, force: true });
  }
}
