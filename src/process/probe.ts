import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { describeFailure, runCommand, succeeded } from "./command.ts";
import { quote } from "./mounts.ts";
import type { CommandResult, SandboxMode } from "./types.ts";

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
    "allow unprivileged user namespaces (on Ubuntu, sysctl kernel.apparmor_restrict_unprivileged_userns=0; " +
    `in Docker, --security-opt with seccomp=unconfined, apparmor=unconfined and systempaths=unconfined), ${WITHOUT}`
  );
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
      { sandbox, tree, home: tree, readable: [], hidden: [], variables: {} },
      { timeoutSeconds: 30, signal: new AbortController().signal },
    );
  } finally {
    await rm(tree, { recursive: true, force: true });
  }
}
