import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, inject, onTestFinished } from "vitest";
import { hasSandbox } from "./programs.ts";

export const bin = () => join(inject("build"), "bin/main.js");
export const library = () => join(inject("build"), "src/index.js");

/** The tester's environment without any setting of gatefleet's own. */
export function environment(env = {}) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(GATE|DATABASE_URL|LOG_LEVEL|PG)/.test(name),
  );
  return { ...Object.fromEntries(inherited), GATEFLEET_SANDBOX: hasSandbox ? "bwrap" : "none", ...env };
}

/** A real Node process. It is killed when the test ends, if it is still there. */
export const startProcess = (args, { env, ...options } = {}) =>
  startProgram([process.execPath, ...args], { env: environment(env), ...options });

/** The same for any command line, with exactly the variables in `env`. `input` is its stdin. */
export function startProgram([program, ...args], { input, ...options }) {
  const child = spawn(program, args, {
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    ...options,
  });
  if (input !== undefined) child.stdin.end(input);
  const started = { child, stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (started.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (started.stderr += text));
  const ended = once(child, "close").then(([code, signal]) => ({
    code,
    signal,
    stdout: started.stdout,
    stderr: started.stderr,
  }));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await ended;
  });
  return Object.assign(started, {
    ended,
    /** Its JSON log lines so far. */
    lines: () =>
      started.stdout
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    /** Waits until it has printed this. */
    printed: (text) => expect.poll(() => started.stdout + started.stderr).toContain(text),
  });
}

export const startCli = (args, options) => startProcess([bin(), ...args], options);

/** Runs the built CLI to its end. With `--json`, `json` is its stdout, parsed. */
export async function gatefleet(args, options) {
  const result = await startCli(args, options).ended;
  return args.includes("--json") ? { ...result, json: JSON.parse(result.stdout) } : result;
}

/** The project of the last `gatefleet run`, as `gatefleet status` names it. */
export async function projectOfRun(options) {
  return /gatefleet status (\S+)/.exec((await gatefleet(["status"], options)).stderr)?.[1];
}

/** A `gatefleet worker` that is claiming jobs. */
export async function startWorker(env, args = []) {
  const worker = startCli(["worker", ...args], { env });
  await worker.printed("worker ready");
  return Object.assign(worker, { id: worker.lines().find(({ msg }) => msg === "worker ready").worker });
}
