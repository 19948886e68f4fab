import { describe, expect, it, onTestFinished, vi } from "vitest";
import { claudeCode } from "../../src/agents/presets/claude-code.ts";
import { codex } from "../../src/agents/presets/codex.ts";
import { GatefleetError } from "../../src/index.ts";
import { hasAgent, isolateAgents, shell } from "../support/coding-agents.ts";
import { failWith } from "../support/fake-model.ts";
import { CUSTOM_POLICY, fail, KEY, openFleet, pass } from "../support/fleet.ts";
import { BROKEN_TILL, openShop, TILL } from "../support/shop.ts";
import { temporaryFolder } from "../support/temporary.ts";

function setVariable(name, value) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe("an agent that is unavailable", () => {
  const BUSY = "echo 'Too many requests' >&2; exit 75";

  it("waits on no worker after exit code 75, and says why", async () => {
    const { fleet, repository, becomes, sql } = await openShop({
      policy: { agent: { type: "command", run: BUSY } },
      retryDelaysSeconds: [600],
    });
    await fleet.submit({ ...KEY, head: repository.commitOn("work", { "till.js": BROKEN_TILL }) });
    await becomes({
      status: "awaiting_correction",
      waitingOn: expect.stringMatching(/^a retry at .*exit code 75\): Too many requests$/),
    });
    expect(await sql("select worker_id from engine.gate_states")).toEqual([{ worker_id: null }]);

    await fleet.retry(KEY);
    await becomes({ blocked: { origin: "agent" }, round: 1, corrections: { qa: 1 } });
  });

  it("is run again from the rejected commit, and spends no correction", async () => {
    const folder = temporaryFolder();
    const run = `mkdir ${folder}/tried && { touch half-done; ${BUSY}; }; echo '${TILL}// Fixed.' > till.js`;
    const { judge, repository } = await openShop({
      policy: { agent: { type: "command", run, mounts: [`${folder}:rw`] }, maxCorrections: 1 },
    });
    const task = await judge({ "till.js": BROKEN_TILL });
    expect(task).toMatchObject({ status: "awaiting_user", round: 2, corrections: { qa: 1 } });
    expect(repository.git("diff", "--name-only", "main", task.head)).toBe("till.js");
  });

  it("blocks the task once the retries are used up", async () => {
    const { judge } = await openShop({ policy: { agent: { type: "command", run: BUSY } } });
    expect(await judge({ "till.js": BROKEN_TILL })).toMatchObject({
      blocked: { origin: "agent", reason: expect.stringContaining("Too many requests (tried 3 times)") },
      corrections: { qa: 1 },
    });
  });

  it("is called again if it is a function that throws `unavailable`", async () => {
    const { fleet } = await openFleet();
    await fleet.setProject({
      id: "shop",
      policy: { ...CUSTOM_POLICY, agent: { type: "custom", name: "mine" } },
    });
    const mine = vi
      .fn(() => fleet.submit({ ...KEY, head: "good" }))
      .mockRejectedValueOnce(new GatefleetError("unavailable", "Overloaded."));
    const tests = ({ head }) => (head === "good" ? pass() : fail());
    await fleet.startWorker({ checks: { tests, scan: pass }, agents: { mine } });
    await fleet.submit({ ...KEY, head: "bad" });
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", corrections: { qa: 1 } });
    expect(mine).toHaveBeenCalledTimes(2);
  });
});

describe("a preset that cannot start", () => {
  // No real CLI may run outside `isolateAgents`, so this one's program does not exist.
  const preset = { name: "codex", apiKeyEnv: "AGENT_KEY" };
  const agent = { type: "command", run: "no-such-codex", network: false, preset };

  it.each([
    ["", "model", "AGENT_KEY is not set on the worker"],
    ["a-made-up-key", "infra", "npm install --global @openai/codex"],
  ])("says what is missing, with the key %j", async (key, origin, reason) => {
    setVariable("AGENT_KEY", key);
    const { judge } = await openShop({ policy: { agent } });
    const { blocked } = await judge({ "till.js": BROKEN_TILL });
    expect(blocked).toEqual({ origin, reason: expect.stringContaining(reason) });
  });
});

describe.each([
  {
    program: "claude",
    preset: claudeCode,
    apiKeyEnv: "ANTHROPIC_API_KEY",
    noQuota: failWith(400, { message: "Your credit balance is too low to access the Anthropic API." }),
  },
  {
    program: "codex",
    preset: codex,
    apiKeyEnv: "OPENAI_API_KEY",
    noQuota: failWith(429, { code: "insufficient_quota" }),
  },
])("what the real $program reports", ({ program, preset, apiKeyEnv, noQuota }) => {
  const forged = [
    { type: "turn.failed", error: { message: "unexpected status 503" } },
    { type: "assistant", error: "rate_limit" },
  ].map((event) => `echo '${JSON.stringify(event)}'`);

  it.skipIf(!hasAgent(program)).each([
    ["a rate limit", "outage", [failWith(429)]],
    ["an overloaded model", "outage", [failWith(503, { code: "server_is_overloaded" })]],
    ["a server's error", "outage", [failWith(500)]],
    ["a dropped connection", "outage", [{ drop: true }]],
    ["an empty quota", "quota", [noQuota]],
    [
      "a bad request, after a command that prints an outage",
      "other",
      [shell(forged.join(";")), failWith(400, { message: "unexpected status 503" })],
    ],
  ])("for %s is read as %s", async (_, kind, script) => {
    const { run, home, variables } = await isolateAgents(script);
    setVariable("OPENAI_BASE_URL", variables.OPENAI_BASE_URL);
    const { stdout } = await run(["sh", "-c", preset.script(program, { apiKeyEnv }, home)], {
      input: "Fix it.",
      env: { ...preset.variables, CLAUDE_CODE_MAX_RETRIES: "0" },
    });
    const events = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(preset.readFailure(events)).toMatchObject({ kind });
  });
});
