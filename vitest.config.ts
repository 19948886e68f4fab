import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/{unit,integration,crash,chaos,e2e}/**/*.test.ts"],
    globalSetup: ["test/support/global-setup.ts"],
    // Each test starts processes of its own, and all share one server's connections.
    maxWorkers: Math.min(Math.max(Math.floor(availableParallelism() / 2), 2), 6),
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { requireAssertions: true, poll: { timeout: 45_000, interval: 25 } },
  },
});
