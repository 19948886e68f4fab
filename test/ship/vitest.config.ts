import { defineConfig } from "vitest/config";

/** These install the last commit from the package registry, so they are slow and need the network. */
export default defineConfig({
  test: {
    include: ["test/ship/*.test.ts"],
    testTimeout: 900_000,
    hookTimeout: 900_000,
    maxWorkers: 2,
    // They install the same packages several times.
    env: { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" },
    expect: { requireAssertions: true, poll: { timeout: 60_000 } },
  },
});
