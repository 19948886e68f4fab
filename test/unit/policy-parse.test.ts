import { describe, expect, it } from "vitest";
import { parsePolicy, parsePolicyText } from "../../src/core/policy/parse.ts";

const SECOPS = "secops:\n  - { name: secrets, type: secrets }\n";
const withCheck = (...lines) =>
  `qa:\n  - name: tests\n${lines.map((line) => `    ${line}\n`).join("")}${SECOPS}`;
const withCommand = (...lines) => withCheck("type: command", "run: npm test", ...lines);
const parse = (text) => parsePolicyText(text, "p.yaml");
const object = {
  qa: [{ name: "tests", type: "command", run: "npm test" }],
  secops: [{ name: "secrets", type: "secrets" }],
};

describe("reading", () => {
  it.each([
    ["YAML", withCommand()],
    ["a BOM and CRLF", `\uFEFF${withCommand().replaceAll("\n", "\r\n")}`],
    ["document markers", `---\n${withCommand()}...\n`],
    ["quoted numbers and booleans", withCommand('retries: "0"', 'network: "false"')],
    ["JSON indented with tabs", JSON.stringify(object, null, "\t")],
  ])("gives the same policy for %s as for an object", (_, text) => {
    expect(parse(text)).toEqual(parsePolicy(object));
    expect(parse(text).qa[0]).toMatchObject({ run: "npm test", timeoutSeconds: 900, retries: 0 });
  });

  it("takes bare words as they were typed", () => {
    const policy = parse(
      `base: 1.10\nqa: [{ name: 007, type: command, run: true, network: yes, paths: [1e3] }]\n${SECOPS}`,
    );
    expect(policy).toMatchObject({
      base: "1.10",
      qa: [{ name: "007", run: "true", network: true, paths: ["1e3"] }],
    });
  });

  it("follows anchors and merge keys", () => {
    const shared = "x-shared: &shared { type: command, run: false, retries: 2 }\n";
    const { qa } = parse(
      `${shared}qa:\n  - { <<: *shared, name: a }\n  - { <<: [*shared], name: b, retries: 1 }\n${SECOPS}`,
    );
    expect(qa).toMatchObject([
      { name: "a", run: "false", retries: 2 },
      { name: "b", run: "false", retries: 1 },
    ]);
  });
});

describe("errors", () => {
  const bomb = Array.from({ length: 12 }, (_, i) => `x-${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`).join(
    "\n",
  );
  const mergeBomb = Array.from(
    { length: 30 },
    (_, i) => `x-${i + 1}: &a${i + 1} { <<: [${`*a${i},`.repeat(9)}] }`,
  ).join("\n");

  it.each(
    [
      [
        withCommand("timeout: 5"),
        'p.yaml:5: qa[0].timeout: unknown key; did you mean "timeoutSeconds"? Allowed: type, name,',
      ],
      [
        `${withCommand()}max_corrections: 1`,
        'p.yaml:7: max_corrections: unknown key; did you mean "maxCorrections"?',
      ],
      [withCommand("colour: red"), "p.yaml:5: qa[0].colour: unknown key; allowed: type,"],
      [
        withCheck("type: comand"),
        'p.yaml:3: qa[0].type: unknown value "comand"; did you mean "command"? Allowed: command, secrets,',
      ],
      [withCheck("run: make"), "p.yaml:2: qa[0].type: is missing; it must be one of: command,"],
      [withCheck("type: command"), "p.yaml:2: qa[0].run: is missing; it must be text"],
      [withCheck("type: command", "run:"), "p.yaml:4: qa[0].run: has no value"],
      [withCommand("retries: 11"), "p.yaml:5: qa[0].retries: must be at most 10"],
      [withCommand("timeoutSeconds: 5m"), "p.yaml:5: qa[0].timeoutSeconds: must be a number, not text"],
      [withCommand("env: TOKEN"), "p.yaml:5: qa[0].env: must be a list"],
      [withCommand("format: json"), 'p.yaml:5: qa[0].format: unknown value "json"; allowed: findings'],
      [
        withCommand("junit: a.xml", "format: findings"),
        'p.yaml:6: qa[0].format: cannot be used with "junit"',
      ],
      [withCommand("junit: ../a.xml"), "p.yaml:5: qa[0].junit: must be a path or glob inside the repository"],
      [withCommand("env:", "  - HOME", "  - DATABASE_URL"), "p.yaml:7: qa[0].env[1]: DATABASE_URL is one of"],
      [`x-a: &a\n  retries: -1\n${withCommand("<<: *a")}`, "p.yaml:2: qa[0].retries: must be at least 0"],
      [withCommand("run: make"), 'p.yaml:5: "run" is already set on line 4'],
      [
        withCommand("paths: [**/*.py]"),
        'p.yaml:5: no anchor has this name; a value that starts with "*" must be in quotes',
      ],
      [
        withCheck("type: command", "run: ! grep -r TODO ."),
        'p.yaml:4: a value that starts with "!" must be in quotes',
      ],
      [
        withCheck("type: command", "run: echo a: b"),
        'p.yaml:4: check the indentation, and put a value that holds ": " in quotes',
      ],
      [withCheck("type: command", "run: caf\uFFFD"), "p.yaml:4: this value is not UTF-8"],
      ["qa:\n\t- name: a\n", "p.yaml:2: a tab is used to indent"],
      [`qa: []\n${SECOPS}`, "p.yaml:1: qa: needs at least one check"],
      [`\`\`\`yaml\n${withCommand()}\`\`\`\n`, "p.yaml:1: remove the ``` lines"],
      [withCommand().replace("type: ", "type:\u00A0"), "non-breaking space"],
      ["# nothing yet\n", "p.yaml:1: the policy is empty"],
      ["- a\n", "p.yaml:1: the policy: must be a mapping"],
      [`${withCommand()}---\nqa: []\n`, "p.yaml:7: a second document starts here"],
      ["qa: &a [*a]", "p.yaml:1: an alias cannot be inside its own anchor"],
      [`x-0: &a0 [a]\n${bomb}`, "p.yaml:2: aliases expand too far"],
      [`x-0: &a0 { a: 1 }\n${mergeBomb}`, "p.yaml:2: aliases expand too far"],
      [`qa: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, "p.yaml:1: the nesting is too deep"],
      ["#".repeat(2 ** 20), "p.yaml:1: the file is too long"],
    ].map(([text, message]) => ({ text, message })),
  )("says $message", ({ text, message }) => {
    expect(() => parse(text)).toThrow(
      expect.objectContaining({ code: "invalid", message: expect.stringContaining(message) }),
    );
  });

  it("does not repeat a value that may be a credential", () => {
    expect(() => parse(withCommand("env: [TOKEN=hunter2hunter2]"))).toThrow(
      /^(?!.*hunter2).*name of an environment variable/,
    );
  });

  it("names the path in an object", () => {
    expect(() => parsePolicy({ ...object, agent: { type: "webhok" } })).toThrow(
      'Invalid policy: agent.type: unknown value "webhok"; did you mean "webhook"?',
    );
  });
});
