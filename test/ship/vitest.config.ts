import { defineConfig } from "vitest/config";

/** These install the last commit from the package registry, so they are slow and need the network. */
export default defineConfig({
  test: {
    include: ["test/ship/*.test.ts"],
    testTimeout: 900_000,
    hookTimeout: 120_000,
    fileParallelism: false,
    expect: { requireAssertions: true, poll: { timeout: 60_000 } },
  },
});
