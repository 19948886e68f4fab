import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { SUITES } from "./test/support/suites.ts";

export default defineConfig(({ mode }) => ({
  test: {
    include: SUITES[mode],
    globalSetup: ["test/support/global-setup.ts"],
    // Tests wait much of the time, so there are more workers than cores. All share one server's connections.
    maxWorkers: Math.min(availableParallelism() + 2, 6),
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { requireAssertions: true, poll: { timeout: 45_000, interval: 25 } },
  },
}));
