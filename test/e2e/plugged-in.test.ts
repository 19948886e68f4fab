import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { hasAgent, isolateAgents, mcp, say, shell } from "../support/coding-agents.ts";
import { openWorkingTree } from "../support/working-tree.ts";

// The flags stand in for what a person answers at the first start.
const CLAUDE = ["claude", "--print", "--dangerously-skip-permissions"];
const CODEX = [
  "codex",
  "exec",
  "--dangerously-bypass-approvals-and-sandbox",
  "--dangerously-bypass-hook-trust",
  "-",
];

describe.each([CLAUDE, CODEX].map((line) => ({ agent: line[0], line })))(
  "the real $agent",
  ({ agent, line }) => {
    it.runIf(hasAgent(agent))("is stopped by the hook, fixes the test, checks, and is let go", async () => {
      const { path: cwd } = openWorkingTree();
      const { run, requests, home } = await isolateAgents([
        shell("sed -i 's/a + b/a - b/' till.js"),
        say("Done."),
        shell("sed -i 's/a - b/b + a/' till.js"),
        mcp("gatefleet", "check"),
        say("Really done."),
      ]);
      appendFileSync(join(home, ".codex/config.toml"), `\n[projects."${cwd}"]\ntrust_level = "trusted"\n`);
      expect((await run(["gatefleet", "init", "--agent", agent], { cwd })).code).toBe(0);

      const { code, stdout, stderr } = await run(line, { cwd, input: "Tidy the till." });
      expect([code, stdout.trim()], stderr).toEqual([0, "Really done."]);
      expect(requests).toHaveLength(5);
      // Claude Code lists a skill with its description, and Codex with its file.
      expect(JSON.stringify(requests[0].body)).toMatch(/- gatefleet: (Get a code change|\(file: )/);
      expect(requests[2].last).toMatch(
        /gatefleet checked your change[^]*-1 !== 5[^]*at most 2 more corrections/,
      );
      expect(requests[4].results.join()).toContain("The change passed.");
      expect(readFileSync(join(cwd, "till.js"), "utf8")).toContain("b + a");
    });
  },
);
