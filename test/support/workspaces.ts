import { readFileSync, readdirSync } from "node:fs";
import { onTestFinished } from "vitest";
import { setupSchema } from "../../src/core/policy/setup.ts";
import { openCache } from "../../src/workspace/cache.ts";
import { hasSandbox } from "./programs.ts";
import { makeRepository } from "./repository.ts";
import { temporaryFolder } from "./temporary.ts";

export const SANDBOX_MODES = hasSandbox ? ["bwrap", "none"] : ["none"];
export const never = new AbortController().signal;

/** A cache in a new home, closed when the test ends. */
export function makeCache({
  home = temporaryFolder(),
  sandbox = SANDBOX_MODES[0],
  maxBytes = 2 ** 40,
  overlay,
} = {}) {
  const cache = openCache({ home, sandbox, maxBytes, overlay });
  onTestFinished(() => cache.close());
  return Object.assign(cache, { home });
}

/** A repository with a cache of it. `gate(head)` gives the workspaces that a gate would get. */
export function makeProject(files, options = {}) {
  const source = makeRepository(files);
  const cache = makeCache(options);
  const repository = cache.repository({ url: source.path });
  const logs = [];

  async function gate(head = "main", { setup, ...request } = {}) {
    const pinned = await repository.pin({ head });
    const workspaces = repository.workspaces({
      scope: "shop",
      ...pinned,
      setup: setup && setupSchema.parse(setup),
      passVariables: true,
      signal: never,
      log: (text) => logs.push(text),
      ...request,
    });
    onTestFinished(() => workspaces.close());
    return workspaces;
  }

  /** Runs one line as a whole gate, and returns its output. */
  async function check(head, line, request) {
    const workspaces = await gate(head, request);
    try {
      return (await sh(await workspaces.open(), line)).output;
    } finally {
      await workspaces.close();
    }
  }

  return { source, cache, repository, logs, gate, check };
}

export function sh(workspace, run, { env = [], network = false, mounts = [], ...options } = {}) {
  return workspace.run({ run, env, network, mounts }, { timeoutSeconds: 60, signal: never, ...options });
}

/** A `sleep` line that no other test runs, and the ids and the count of the processes that are running it. */
export function uniqueSleep() {
  const seconds = `600.${String(Math.random()).slice(2, 12)}`;
  const isRunning = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8") === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  const pids = () => readdirSync("/proc").filter(isRunning).map(Number);
  return { sleep: `sleep ${seconds}`, pids, count: () => pids().length };
}
