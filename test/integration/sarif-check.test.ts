import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { setupSchema } from "../../src/core/policy/setup.ts";
import { result, sarif, scanChange } from "../support/sarif.ts";
import { temporaryFolder } from "../support/temporary.ts";

const clean = { out: sarif([]) };

it.each([
  ["could not be started", { run: "no-such-scanner" }, false],
  ["killed by SIGKILL", { run: "cat out; kill -9 $$" }, true],
  ["killed by SIGKILL", { run: "cat out; sh -c 'kill -9 $$'; exit $?" }, true],
  ["did not finish", { run: "cat out; sleep 60", timeoutSeconds: 0.3 }, false],
  ["is empty", { run: "true" }, false],
  ["is empty", { run: "exit 2", network: true }, true],
  ["exited with code 1, and its report gives no reason", { run: "cat out; exit 1" }, false],
  ["is not JSON", { run: "echo Scanning; cat out" }, false],
  ["did not write out", { run: "true", report: "out" }, false],
  ["over 32 MiB", { run: "cat out; head -c 34000000 /dev/zero" }, false],
])("is broken when it says %s: %j", async (reason, fields, transient) => {
  await expect(scanChange(undefined, clean, fields)).rejects.toMatchObject({
    details: { transient, reason: expect.stringContaining(reason) },
  });
});

it("trusts findings over the exit code, and scans the base only for them", async () => {
  const calls = join(temporaryFolder(), "calls");
  const fields = { run: `echo >> ${calls}; cp out new.sarif`, report: "new.sarif" };
  expect(await scanChange(undefined, clean, fields)).toEqual({
    outcome: "passed",
    findings: [],
    reproduce: fields.run,
  });
  expect(readFileSync(calls, "utf8")).toBe("\n");
  const found = { out: sarif([result()]) };
  expect((await scanChange(clean, found)).outcome).toBe("failed");
  expect((await scanChange(found, { a: "1" }, { run: "cat out; exit 1" })).outcome).toBe("passed");
});

it("scans the committed files, not what setup made of them", async () => {
  const setup = setupSchema.parse({ run: "cp clean out", network: false });
  const judgement = await scanChange(
    { ...clean, clean: clean.out },
    { out: sarif([result()]) },
    {},
    { setup },
  );
  expect(judgement.outcome).toBe("failed");
});

it.each([
  ["error", ["error"]],
  ["warning", ["error", "warning"]],
  ["note", ["error", "warning", "note"]],
])("with the threshold %s rejects %j, and shows the rest", async (threshold, rejected) => {
  const results = ["error", "warning", "note", "none"].map((level) =>
    result("a", 1, { level, ruleId: level }),
  );
  const { findings } = await scanChange(clean, { out: sarif(results) }, { threshold });
  expect(findings.filter(({ severity }) => severity === "error").map(({ rule }) => rule)).toEqual(rejected);
  expect(findings).toHaveLength(4);
});

it("counts findings on untouched lines and with no location, as often as they are new", async () => {
  const old = [result(), result("a", 1)];
  const { findings } = await scanChange(
    { a: "x\ny\n", out: sarif(old) },
    { out: sarif([...old, result(), result("a", 2)]) },
  );
  expect(findings.map(({ path, line }) => [path, line])).toEqual([
    [undefined, undefined],
    ["a", 2],
  ]);
});

it("follows a finding whose message names its file and another line", async () => {
  const text = "one\ntwo\nthree\nfour\nbad\n";
  const at = (path, line) =>
    sarif([result(path, line, { message: { text: `${path}: see line ${line - 1}` } })]);
  const files = { "old.c": null, "new.c": `zero\n${text}`, out: at("new.c", 6) };
  expect((await scanChange({ "old.c": text, out: at("old.c", 5) }, files)).findings).toEqual([]);
});

it("without a report for the base, judges only findings in new files", async () => {
  const { outcome } = await scanChange({ a: "1" }, { b: "2", out: sarif([result("b", 1)]) });
  expect(outcome).toBe("failed");
  await expect(scanChange({ a: "1" }, { out: sarif([result("a", 1)]) })).rejects.toThrow(
    "On the base commit",
  );
});

describe("what setup installs for a scanner", () => {
  const setup = setupSchema.parse({ run: "sh install", network: false });
  const installing = (scanner) => `mkdir -p tools && echo '${scanner}' > tools/scan`;
  const base = { ...clean, clean: clean.out, install: installing("cat out") };
  const scan = (before, change, fields) =>
    scanChange(before, { out: sarif([result()]), ...change }, { run: "sh tools/scan", ...fields }, { setup });

  it("comes from the base, so that the change cannot replace it, unless the policy says otherwise", async () => {
    const tampering = { install: installing("cat clean") };
    expect((await scan(base, tampering)).outcome).toBe("failed");
    expect((await scan(base, tampering, { setupFrom: "change" })).outcome).toBe("passed");
  });

  it("cannot be replaced by committed files either", async () => {
    await expect(scan(base, { "tools/scan": "cat clean" })).rejects.toThrow("commits files under tools");
  });

  it("never covers a file of the change, and is done without if the base cannot be set up", async () => {
    const fields = { run: "cat late || cat out" };
    expect(
      (await scan({ ...base, install: "cp clean late" }, { ...clean, late: sarif([result()]) }, fields))
        .outcome,
    ).toBe("failed");
    expect((await scan({ ...base, install: "false" }, { install: "true" }, fields)).outcome).toBe("failed");
  });
});
