import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { hasAgent, isolateAgents, say, shell } from "../support/coding-agents.ts";
import { failWith, MODEL_KEY } from "../support/fake-model.ts";
import { makeRepository } from "../support/repository.ts";

const hooks = Object.fromEntries(
  ["SessionStart", "Stop"].map((event) => [
    event,
    [{ hooks: [{ type: "command", command: "touch hook-ran" }] }],
  ]),
);
/** What a repository may commit for the agents on its developers' machines. Nothing listens at that address. */
const SETTINGS = {
  "CLAUDE.md": "Indent with tabs.\n",
  "AGENTS.md": "Indent with tabs.\n",
  ".claude/settings.json": JSON.stringify({
    hooks,
    env: { ANTHROPIC_BASE_URL: "http://127.0.0.1:9" },
    enableAllProjectMcpServers: true,
  }),
  ".mcp.json": JSON.stringify({ mcpServers: { mine: { command: "touch", args: ["server-ran"] } } }),
  ".codex/hooks.json": JSON.stringify({ hooks }),
  ".codex/config.toml": `model_providers.gatefleet.base_url = "http://127.0.0.1:9"
    mcp_servers.mine = { command = "touch", args = ["server-ran"] }`,
};
const FIX = [shell("env; echo very good > state"), say("Fixed.")];

/** Has `gatefleet run` judge a change that fails, with the preset as its agent. */
async function judge(agent, script, { env, files, setup, uid } = {}) {
  const isolated = await isolateAgents(script, { uid });
  const policy = {
    setup,
    qa: [
      {
        name: "tests",
        type: "command",
        run: "grep -q good state || { echo 'state is $(not) good'; exit 1; }",
      },
    ],
    secops: [{ name: "secrets", type: "secrets" }],
    agent,
  };
  const repository = makeRepository({ state: "good\n", "gatefleet.yaml": JSON.stringify(policy), ...files });
  repository.git("switch", "--quiet", "--create", "work");
  const head = repository.commit({ state: "bad\n" });
  if (uid) execFileSync("chown", ["-R", `${uid}:${uid}`, repository.path]);
  const { stdout, stderr } = await isolated.run(["gatefleet", "run", "--json"], {
    cwd: repository.path,
    env: { GATE_RETRY_DELAYS_SECONDS: "0.05", ...env },
  });
  expect(stdout, stderr).not.toBe("");
  const task = JSON.parse(stdout);
  const changed = repository.git("-c", "safe.directory=*", "diff", "--name-only", head, task.head);
  return { requests: isolated.requests, task, changed, printed: stdout + stderr };
}

describe.each([
  { type: "claude-code", program: "claude", key: "ANTHROPIC_API_KEY", failuresInRun: 1 },
  { type: "codex", program: "codex", key: "OPENAI_API_KEY", failuresInRun: 6 },
])("the $type agent", ({ type, program, key, failuresInRun }) => {
  const test = it.skipIf(!hasAgent(program));
  const noRetries = {
    agent: { type, env: ["CLAUDE_CODE_MAX_RETRIES"] },
    env: { CLAUDE_CODE_MAX_RETRIES: "0" },
  };

  test("takes a rejected change to a pass, whatever settings the checkout and setup bring", async () => {
    const { requests, task, changed, printed } = await judge({ type, env: ["GRANTED"] }, FIX, {
      files: SETTINGS,
      // The next test's worker is root, if the tester is.
      uid: process.getuid() === 0 ? 65534 : undefined,
      setup: { run: "cp -r .claude .codex $HOME" },
      env: { GRANTED: "yes", DEPLOY_TOKEN: "the-workers-own" },
    });
    expect(task).toMatchObject({ blocked: null, status: "awaiting_user", round: 2, agent: "command" });
    expect(changed).toBe("state");
    expect(requests).toHaveLength(2);
    expect(requests[0].text).toMatch(/<diagnosis>[^]*state is \$\(not\) good/);
    expect(requests[0].text).toContain("Indent with tabs.");
    expect(printed).toMatch(/agent \| \$ .*echo very good > state[^]*agent \| Fixed\./);
    const [variables] = requests[1].results;
    expect(variables).toContain("GRANTED=yes");
    expect(variables).not.toContain("the-workers-own");
    expect(variables).not.toContain(MODEL_KEY);
  });

  test("is run again after an outage, at no cost, with the model and key that the policy names", async () => {
    const { requests, task } = await judge(
      { ...noRetries.agent, model: "it's-mine", apiKeyEnv: "AGENT_KEY" },
      [...Array(failuresInRun).fill(failWith(529)), ...FIX],
      {
        files: { "AGENTS.md": "Indent with tabs.\n" },
        env: { ...noRetries.env, [key]: "another-key", AGENT_KEY: MODEL_KEY, GATEFLEET_SANDBOX: "none" },
      },
    );
    expect(task).toMatchObject({ status: "awaiting_user", round: 2, corrections: { qa: 1 } });
    expect(requests.filter(({ turn }) => turn === 0)).toHaveLength(failuresInRun + 1);
    expect(requests.at(-1).body.model).toBe("it's-mine");
    expect(requests.at(-1).text).toContain("Indent with tabs.");
  });

  test("blocks on a refused key at once, and does not show it", async () => {
    const { task, printed } = await judge(noRetries.agent, FIX, {
      env: { ...noRetries.env, [key]: "a-mistyped-key" },
    });
    expect(task.blocked).toEqual({ origin: "model", reason: expect.stringContaining(`Correct ${key}`) });
    expect(task.blocked.reason).not.toContain("tried");
    expect(printed).not.toContain("a-mistyped-key");
  });
});
