import { describe, expect, it } from "vitest";
import { has } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { result, sarif, sarifFrom, scanBranch, scanChange } from "../support/sarif.ts";

const clean = { out: sarif([]) };
const suppressed = (uri, line, fields) =>
  result(uri, line, { suppressions: [{ kind: "inSource" }], ...fields });
const summary = ({ findings }) =>
  findings.map(({ severity, rule, path, line }) => `${severity} ${rule} ${path}:${line}`);

describe("a suppressed finding", () => {
  const files = { "a.py": "x = 1\nbad()  # nosemgrep\n", out: sarif([suppressed("a.py", 2)]) };

  it("rejects if it is new, unless the policy only warns or its level is too low", async () => {
    expect(summary(await scanChange(clean, files))).toEqual(["error R1 a.py:2"]);
    for (const fields of [{ suppressions: "warn" }, { threshold: "error" }])
      expect(summary(await scanChange(clean, files, fields))).toEqual(["warning R1 a.py:2"]);
  });

  it("rejects if the base has it unsuppressed", async () => {
    const base = { "a.py": "bad()\n", out: sarif([result("a.py", 1)]) };
    const change = { "a.py": "# nosemgrep\nbad()\n", out: files.out };
    expect(summary(await scanChange(base, change))).toEqual(["error R1 a.py:2"]);
  });

  it("passes if the base suppresses it too", async () => {
    const shifted = { "a.py": `\n${files["a.py"]}`, out: sarif([suppressed("a.py", 3)]) };
    expect(summary(await scanChange(files, shifted))).toEqual([]);
  });
});

it("waives one rule on one line of code in one file, wherever that line shifts, until the waiver expires", async () => {
  const first = await scanChange(clean, { a: "bad\n", out: sarif([result("a", 1)]) });
  const results = [result("a", 2), result("a", 1), result("b", 1), result("a", 2, { ruleId: "R2" })];
  const scan = (expires) =>
    scanChange(
      clean,
      { a: "worse\n  bad\n", b: "bad\n", out: sarif(results) },
      { waivers: [{ fingerprint: first.findings[0].fingerprint, reason: "Reviewed", expires }] },
    );
  expect(summary(await scan("2999-01-01"))).toEqual([
    "error R1 a:1",
    "error R1 b:1",
    "error R2 a:2",
    "warning R1 a:2",
  ]);
  const { findings, advice } = await scan("2001-01-01");
  expect(findings[0]).toMatchObject({ severity: "error", message: "Bad" });
  expect(advice).toBe(`The waiver of ${findings[0].fingerprint} expired on 2001-01-01.`);
});

describe("a comment that keeps a finding out of the report", () => {
  it.each([
    ["gosec", "a.go", "bad() // #nosec G101", "-nosec=true"],
    ["gosec", "a.go", "//gosec:disable G101", "-nosec"],
    ["Gitleaks", "a.txt", "key # gitleaks:allow", "--ignore-gitleaks-allow"],
    ["ESLint", "a.js", "/* eslint no-eval: 0 */", "--no-inline-config"],
    ["ruff", "a.py", "bad()  #  NoQA: S307", "--ignore-noqa"],
    ["Bandit", "a.py", "bad()  #nosec", "--ignore-nosec"],
  ])("from %s rejects in %s: %s, unless it is run with %s", async (name, path, text, flag) => {
    const scan = (fields) => scanChange({ out: sarifFrom(name, []) }, { [path]: `\n${text}\n` }, fields);
    expect(summary(await scan())).toEqual([`error suppression-added ${path}:2`]);
    expect(summary(await scan({ run: `cat out; : ${flag}` }))).toEqual([]);
  });

  it("may be another scanner's, be in prose, or move with its code, but not move alone", async () => {
    const base = { out: sarifFrom("gosec", []), "a.go": "// #nosec\none()\ntwo() // #nosec\n" };
    const files = {
      "a.go": "one()\n",
      "b.go": "\ttwo() // #nosec\nthree() // nosemgrep\n// #nosec\nfour()\n",
      "README.md": "Do not write #nosec.\n",
    };
    expect(summary(await scanChange(base, files))).toEqual(["error suppression-added b.go:3"]);
    expect((await scanChange(base, files, { suppressions: "warn" })).outcome).toBe("passed");
  });
});

describe.runIf(has("jq"))("a file that steers the scanner", () => {
  /** Reports each line that holds "bad", in every file that `list` does not name. */
  const scanner = (list) =>
    `grep -rn --exclude-dir=.git --exclude-from=${list} bad . | jq -Rn '{version: "2.1.0", runs: [{tool: {driver: {}}, results: [inputs | split(":") | {ruleId: "R1", message: {text: .[0]}, locations: [{physicalLocation: {artifactLocation: {uri: .[0]}, region: {startLine: (.[1] | tonumber)}}}]}]}]}'`;
  const scan = async (base, files, list = ".scanignore", settings) =>
    summary(await scanChange(base, files, { run: `touch ${list}; ${scanner(list)}`, settings })).sort();

  it.each([
    ["edits", { ".scanignore": "a\nb\n" }],
    ["deletes", { ".scanignore": null }],
    ["renames", { ".scanignore": null, list: "a\n" }],
  ])("is the base's when the change %s it", async (_, edit) => {
    expect(await scan({ ".scanignore": "a\n" }, { ...edit, a: "bad\n", b: "bad\n" })).toEqual([
      "error R1 b:1",
    ]);
  });

  it("is left out if it is new, and is the base's if `settings` names it", async () => {
    expect(await scan(undefined, { ".scanignore": "a\n", a: "bad\n" })).toEqual(["error R1 a:1"]);
    const files = { list: "a\n", a: "bad\n" };
    expect(await scan(undefined, files, "list")).toEqual([]);
    expect(await scan(undefined, files, "list", ["list"])).toEqual(["error R1 a:1"]);
  });

  it.each([".scanignore", ".semgrep/rules.yaml"])("is itself scanned, as %s", async (path) => {
    expect(await scan({ [path]: "bad 1\n" }, { [path]: "bad 2\nbad 1\n" })).toEqual([`error R1 ${path}:1`]);
  });

  it("is not put back over a file that took its folder's place", async () => {
    const repository = makeRepository({ "lib/.scanignore": "a\n" });
    repository.git("switch", "--quiet", "--create", "work");
    repository.git("rm", "--quiet", "-r", "lib");
    repository.commit({ lib: "bad\n" });
    const found = await scanBranch(repository, { run: scanner("/dev/null") });
    expect(summary(found)).toEqual(["error R1 lib:1"]);
  });
});
