import { onTestFinished } from "vitest";
import { runCommandCheck } from "../../src/checks/command/index.ts";
import { runOnTree } from "../../src/checks/command/run-on-tree.ts";
import { commandCheckSchema } from "../../src/core/policy/command.ts";
import { openCache } from "../../src/workspace/cache.ts";
import { readChange } from "../../src/git/change.ts";
import { temporaryFolder } from "./temporary.ts";

/**
 * A real CheckContext for a branch or commit of a repository from `makeRepository`, against its `main`.
 * `options` may hold `setup`, `sandbox` (default "none"), some fields of `review`, and any other field of the context.
 * What the check logs is kept in `context.logged`.
 */
export async function makeCheckContext(source, head, options = {}) {
  const { setup, sandbox = "none", review, ...overrides } = options;
  const stop = new AbortController();
  const signal = overrides.signal ?? stop.signal;
  const cache = openCache({ home: temporaryFolder(), sandbox, maxBytes: 2 ** 32 });
  const repository = cache.repository({ url: source.path });
  const pinned = await repository.pin({ head, base: "main" });
  const logged = [];
  const log = (text) => void logged.push(text);
  const workspaces = repository.workspaces({
    scope: "shop",
    base: pinned.base,
    head: pinned.head,
    setup,
    passVariables: true,
    signal,
    log,
  });
  onTestFinished(async () => {
    await workspaces.close();
    stop.abort();
  });

  let tokens = review?.tokensUsed ?? 0;
  return {
    projectId: "shop",
    taskId: "42",
    round: 1,
    description: null,
    change: readChange(repository, pinned, signal),
    signal,
    log,
    logged,
    mask: (text) => text,
    workspace: (open) => workspaces.open(open),
    review: {
      maxIterations: 60,
      tokensUsed: tokens,
      spend: async (spent) => (tokens += spent),
      answers: [],
      memory: undefined,
      earlier: async () => null,
      ...review,
    },
    ...overrides,
  };
}

/** Runs a command check with nothing stored. It is under `baseFailures: reject`, so that a command may fail on any tree. */
export function judgeByCommand(fields, context) {
  const check = commandCheckSchema.parse({ type: "command", name: "tests", ...fields });
  const runner = { run: (target) => runOnTree(check, context, target), runAhead: () => {} };
  return runCommandCheck(check, { baseFailures: "reject", weakenedTests: "hold" }, context, runner);
}
