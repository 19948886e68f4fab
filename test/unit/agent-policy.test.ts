import { describe, expect, it } from "vitest";
import { parsePolicy } from "../../src/core/policy/parse.ts";
import { readStoredPolicy } from "../../src/core/policy/stored.ts";

const parse = (agent, check) =>
  parsePolicy({
    qa: [{ name: "tests", type: "command", run: "npm test", ...check }],
    secops: [{ name: "secrets", type: "secrets" }],
    agent,
  });

describe("an agent in a policy", () => {
  it.each([{ type: "claude-code" }, { type: "codex", model: "large", env: ["TOKEN"] }])(
    "reads back from the database as it was stored: %j",
    (agent) => {
      const stored = JSON.stringify(parse(agent));
      expect(JSON.stringify(readStoredPolicy(JSON.parse(stored)))).toBe(`{"policy":${stored}}`);
    },
  );

  it("is stored as before if it is a plain command, so that its rules keep their id", () => {
    expect(JSON.stringify(parse({ type: "command", run: "fix" }).agent)).toBe(
      '{"type":"command","run":"fix","env":[],"network":true,"mounts":[],"timeoutSeconds":3600}',
    );
  });

  it.each([
    [{ type: "claude" }, {}, 'did you mean "claude-code"?'],
    [{ type: "codex", modle: "large" }, {}, 'agent.modle: unknown key; did you mean "model"?'],
    [
      { type: "codex", apiKeyEnv: "DATABASE_URL" },
      {},
      "agent.apiKeyEnv: DATABASE_URL is one of the worker's own",
    ],
    [
      { type: "codex" },
      { env: ["OPENAI_API_KEY"] },
      "qa[0].env[0]: OPENAI_API_KEY is one of the worker's own",
    ],
  ])("is refused as %j with the check %j", (agent, check, message) => {
    expect(() => parse(agent, check)).toThrow(message);
  });
});
