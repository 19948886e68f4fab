import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { judgeByCommand, makeCheckContext } from "../support/check-context.ts";
import { has } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

async function check(fields, files = { "a.txt": "a\n" }, { base, ...options } = {}) {
  const source = makeRepository(base);
  const context = await makeCheckContext(source, source.commitOn("change", files), options);
  return judgeByCommand(fields, context);
}
const failedWith = (finding) => ({ outcome: "failed", findings: [{ severity: "error", ...finding }] });
const lastingFault = (reason) => ({
  name: "Fault",
  details: { transient: false, reason: expect.stringContaining(reason) },
});
const says = (text) => expect.stringContaining(text);

const NODE_TESTS = `import assert from "node:assert";
import { describe, it } from "node:test";
for (let i = 0; i < 200; i++) it("passes " + i, () => {});
describe("cart", () => {
  it('adds "<b>"', () => {
    assert.strictEqual(1 + 1, 3);
  });
  it.todo("later", () => assert.fail());
});
for (let i = 0; i < 200; i++) it("passes too " + i, () => {});
`;
const PYTEST = "class TestCart:\n    def test_adds(self):\n        assert 1 + 1 == 3\n";

describe("exit codes", () => {
  it("passes on 0, and says how to reproduce", async () => {
    expect(await check({ run: "test -f a.txt" })).toEqual({
      outcome: "passed",
      findings: [],
      reproduce: "test -f a.txt",
    });
  });

  it("fails on a time-out", async () => {
    const judgement = await check({ run: "sleep 60", timeoutSeconds: 0.2 });
    expect(judgement).toMatchObject(failedWith({ rule: "timed-out", message: says("within 0.2 s") }));
  });

  it("fails on a crash, but does not blame the change for a signal from outside", async () => {
    expect(await check({ run: "kill -SEGV $$" })).toMatchObject(failedWith({ message: says("SIGSEGV") }));
    await expect(check({ run: "kill -TERM $$" })).rejects.toMatchObject({ details: { transient: true } });
  });

  it("blames a missing program on the change only if the base has it", async () => {
    await expect(check({ run: "no-such-program" })).rejects.toMatchObject(lastingFault("no-such-program"));
    const judgement = await check(
      { run: "./test.sh" },
      { "test.sh": null },
      { base: { "test.sh": "#!/bin/sh\n" } },
    );
    expect(judgement).toMatchObject(failedWith({ message: says("code 127") }));
  });

  it("retries from a fresh tree, and warns of the flake", async () => {
    const mark = join(temporaryFolder(), "mark");
    const run = `test ! -e dirt && touch dirt && { test -e ${mark} || { touch ${mark}; echo unlucky; false; }; }`;
    expect(await check({ run, retries: 2 })).toMatchObject({
      outcome: "passed",
      findings: [
        { rule: "flaky", severity: "warning", message: expect.stringMatching(/attempt 2.*\nunlucky/) },
      ],
    });
    expect(await check({ run: "false", retries: 1 })).toMatchObject(failedWith({ rule: "command-failed" }));
  });
});

describe("output", () => {
  it("finds npm's failure among passing tests", async () => {
    const files = { "package.json": '{"scripts":{"test":"node --test"}}', "cart.test.mjs": NODE_TESTS };
    const judgement = await check({ run: "npm test" }, files);
    expect(judgement).toMatchObject(failedWith({ path: "cart.test.mjs", message: says("2 !== 3") }));
    expect(judgement.findings[0].message).not.toContain("passes");
  });

  it.runIf(has("pytest"))("finds pytest's", async () => {
    const judgement = await check({ run: "pytest" }, { "tests/test_cart.py": PYTEST });
    expect(judgement).toMatchObject(
      failedWith({ path: "tests/test_cart.py", line: 3, message: says("assert (1 + 1) == 3") }),
    );
  });

  it.runIf(has("cargo"))("finds cargo's, past a warning", async () => {
    const files = {
      "Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/lib.rs": "fn unused() {}\n#[test]\nfn adds() {\n    assert_eq!(1 + 1, 3);\n}\n",
    };
    const judgement = await check({ run: "cargo test --offline" }, files);
    expect(judgement).toMatchObject(failedWith({ path: "src/lib.rs", line: 4, message: says("right: 3") }));
  });

  it("keeps a failure in the middle of long output, and the end", async () => {
    const { findings } = await check({ run: "seq 5000; echo 'Error: the cause'; seq 9000; false" });
    expect(findings[0].message).toMatch(/\nError: the cause\n[^]*\n9000$/);
    expect(findings[0].message.length).toBeLessThan(3500);
  });

  it("masks a secret before a long line is cut through it", async () => {
    const mask = (text) => text.replaceAll("open-sesame-0123456789", "***");
    const files = { "a.txt": `${"x".repeat(385)}open-sesame-0123456789${"x".repeat(100)}\n` };
    const { findings } = await check({ run: "cat a.txt; false" }, files, { mask });
    expect(findings[0].message).toContain("x***x");
  });
});

describe("junit", () => {
  const junit = "out/*.xml";
  const report = (cases) => `<testsuites><testsuite name="s">${cases}</testsuite></testsuites>`;
  const PASSING = report('<testcase name="a"/>');
  const COPY = "mkdir -p out; cp report out/a.xml";
  const checkReport = (xml, run = COPY) =>
    check({ run, junit }, { report: xml }, { base: { report: `${PASSING}\n` } });

  it("reads node:test's report", async () => {
    const run = "mkdir out; node --test --test-reporter=junit --test-reporter-destination=out/a.xml";
    const judgement = await check({ run, junit }, { "test/my cart.test.mjs": NODE_TESTS });
    expect(judgement).toMatchObject(
      failedWith({
        rule: "test-failed",
        path: "test/my cart.test.mjs",
        line: 6,
        message: expect.stringMatching(/^cart > adds "<b>": [^]*2 !== 3/),
      }),
    );
  });

  it("reads vitest's report from a subfolder", async () => {
    const run = `cd web; node ${join(process.cwd(), "node_modules/vitest/vitest.mjs")} run --globals --reporter=junit --outputFile=../out/a.xml`;
    const judgement = await check(
      { run, junit },
      { "web/cart.test.js": 'it("adds", () => {\n  expect(2).toBe(3);\n});\n' },
    );
    expect(judgement).toMatchObject(
      failedWith({ path: "web/cart.test.js", line: 2, message: says("adds: expected 2 to be 3") }),
    );
  });

  it.runIf(has("pytest"))("reads pytest's report", async () => {
    const judgement = await check(
      { run: "pytest --junitxml=out/a.xml", junit },
      { "tests/test_cart.py": PYTEST },
    );
    expect(judgement).toMatchObject(
      failedWith({
        path: "tests/test_cart.py",
        line: 3,
        message: says("TestCart > test_adds: assert (1 + 1) == 3"),
      }),
    );
  });

  it("passes a clean report, also with a BOM and CRLF", async () => {
    expect(await checkReport(`\uFEFF<?xml version="1.0"?>\r\n${PASSING}\r\n`)).toMatchObject({
      outcome: "passed",
    });
  });

  it.each([
    ["no tests", report(""), "no-tests"],
    [
      "only skipped tests",
      report('<testcase name="a"><skipped/></testcase><testcase name="b" status="notrun"/>'),
      "no-tests",
    ],
    [
      "an error, though the command exits 0",
      report('<testcase name="a"><error><![CDATA[<boom>]]></error></testcase>'),
      "test-failed",
    ],
    [
      "a failure that is only counted",
      '<testsuite failures="1"><testcase name="a"/></testsuite>',
      "test-failed",
    ],
    ["no content", "", "no-report"],
    ["its end cut off", PASSING.slice(0, -13), "no-report"],
    ["another format", "<coverage><testcase/></coverage>", "no-report"],
    ["entities of its own", `<!DOCTYPE a [<!ENTITY b "c">]>${report('<testcase name="&b;"/>')}`, "no-report"],
  ])("fails a report with %s", async (_, xml, rule) => {
    expect(await checkReport(xml)).toMatchObject(failedWith({ rule }));
  });

  it("fails a non-zero exit whatever the report says", async () => {
    expect(await checkReport(PASSING, `${COPY}; exit 3`)).toMatchObject(
      failedWith({ message: says("code 3") }),
    );
  });

  it("does not read a report that the change committed", async () => {
    const base = { "test.sh": `mkdir out; echo '${PASSING}' > out/a.xml` };
    const judgement = await check(
      { run: "sh test.sh", junit },
      { "test.sh": "", "out/a.xml": PASSING },
      { base },
    );
    expect(judgement).toMatchObject(failedWith({ rule: "no-report" }));
  });

  it("cannot judge if the base writes no report either", async () => {
    await expect(check({ run: "true", junit })).rejects.toMatchObject(
      lastingFault("no JUnit report that matches out/*.xml"),
    );
  });

  it("cannot judge by reports past the limit", async () => {
    const run = "mkdir out; head -c 40000000 /dev/zero > out/a.xml";
    await expect(check({ run, junit })).rejects.toMatchObject(lastingFault("over the limit"));
  });

  it("counts the failures that it does not list", async () => {
    const { findings } = await checkReport(
      report('<testcase name="a"><failure message="no"/></testcase>'.repeat(130)),
    );
    expect(findings.map((finding) => finding.message).slice(99)).toEqual(["a: no", "30 more tests failed."]);
  });
});

describe("format: findings", () => {
  const print = (text, end = "") =>
    check({ run: `echo noise >&2; cat printed${end}`, format: "findings" }, { printed: text });

  it("reads a list or an object, with defaults", async () => {
    expect(await print('[{"message":"No.","path":"./a.js","line":3}]', "; false")).toMatchObject(
      failedWith({ rule: "tests", message: "No.", path: "a.js", line: 3 }),
    );
    const { outcome, findings } = await print(
      '{"findings":[{"rule":"r","severity":"warning","message":"Hm.","line":null}]}',
    );
    expect([outcome, findings]).toEqual(["passed", [{ rule: "r", severity: "warning", message: "Hm." }]]);
  });

  it.each([
    ["", "", "stdout is empty"],
    ["Looks good!", "", "not one JSON value"],
    ["{}", "", "neither a list"],
    ['[{"message":"a","severity":"high"}]', "", "findings[0].severity"],
    ["[]", "; exit 2", "reported no error, but exited with code 2"],
  ])("cannot judge by %j%s", async (text, end, reason) => {
    await expect(print(text, end)).rejects.toMatchObject(lastingFault(reason));
  });
});

describe("a runner's own retries", () => {
  const reporting = (xml, code = 0) =>
    check({ run: `cp made.xml out.xml; exit ${code}`, junit: "out.xml" }, { "made.xml": xml });
  const flaky = {
    outcome: "passed",
    findings: [{ rule: "flaky", severity: "warning", message: says("boom") }],
  };
  const FAILED = '<testcase classname="p" name="TestA"><failure message="Failed">boom</failure></testcase>';
  const RERUN = `<testsuites failures="1"><testsuite failures="1">${FAILED}<testcase classname="p" name="TestA"/></testsuite></testsuites>`;

  it("are flaky when Surefire or gotestsum reports them", async () => {
    const surefire =
      '<testsuite><testcase name="a"><flakyFailure message="boom"><stackTrace>x</stackTrace></flakyFailure></testcase></testsuite>';
    expect(await reporting(surefire)).toMatchObject(flaky);
    expect(await reporting(RERUN)).toMatchObject(flaky);
  });

  it("are not assumed of two tests with one name, or of a failure after a pass", async () => {
    expect((await reporting(RERUN, 1)).findings[0]).toMatchObject({ rule: "test-failed" });
    expect(
      (await reporting(`<testsuite><testcase classname="p" name="TestA"/>${FAILED}</testsuite>`)).outcome,
    ).toBe("failed");
  });

  it.each(["&#27;", "&#x1B;", "\u001B"])("are read past colour codes that start with %j", async (escape) => {
    const xml = `<testsuite><testcase name="${escape}[1ma"><failure>${escape}[31mred${escape}[0m&#10;line</failure></testcase></testsuite>`;
    expect((await reporting(xml)).findings[0]).toMatchObject({
      rule: "test-failed",
      message: "a: red\nline",
    });
  });
});
