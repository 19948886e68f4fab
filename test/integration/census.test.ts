import { resolve } from "node:path";
import { expect, it } from "vitest";
import { around } from "../../src/checks/command/excerpt.ts";
import { runOnTree } from "../../src/checks/command/run-on-tree.ts";
import { commandCheckSchema } from "../../src/core/policy/command.ts";
import { runsTests } from "../../src/core/test-runs/runners.ts";
import { makeCheckContext } from "../support/check-context.ts";
import { has } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";

const checkOf = (run) => commandCheckSchema.parse({ type: "command", name: "tests", run });

const JS =
  'describe("s", () => { it("good", () => {}); it("bad", () => { throw new Error("no"); }); it.skip("later", () => {}); });';
const NODE = { "a.test.cjs": `const { describe, it } = require("node:test");\n${JS}` };
const VITEST = `node ${resolve("node_modules/vitest/vitest.mjs")} run --globals`;
const PYTHON = {
  "test_a.py":
    "import unittest\nclass S(unittest.TestCase):\n    def test_good(self): pass\n    def test_bad(self): self.fail()\n",
};
const GO =
  'package a\nimport "testing"\nfunc TestGood(t *testing.T) {}\nfunc TestBad(t *testing.T) { t.Fail() }\n';
const CMAKE =
  "cmake_minimum_required(VERSION 4.4)\nproject(a NONE)\nenable_testing()\nadd_test(good true)\nadd_test(bad false)\n";
const named = (passed, failed, skipped = []) => ({
  passed: [passed],
  failed: [failed],
  skipped,
  unnamedPassed: 0,
  unnamedFailed: 0,
});
const counted = (failed) => ({ passed: [], failed: [failed], unnamedPassed: 1, unnamedFailed: 0 });
const like = (pattern) => expect.stringMatching(pattern);

it.for([
  ["node --test --test-reporter=tap", NODE, named("s > good", "s > bad", ["s > later"])],
  ["node --test --test-reporter=spec", NODE, named("s > good", "s > bad", ["s > later"])],
  [
    `${VITEST} --reporter=verbose`,
    { "a.test.js": JS },
    named(...["good", "bad"].map((name) => `a.test.js > s > ${name}`), ["a.test.js > s > later"]),
  ],
  [`${VITEST} --reporter=dot`, { "a.test.js": JS }, counted("a.test.js > s > bad")],
  [
    "node --test --test-reporter=tap | sed 's|^|packages/a test: |'; exit 1",
    NODE,
    named("s > good", "s > bad", ["s > later"]),
  ],
  ["pytest -q", PYTHON, named("test_a.py::S::test_good", "test_a.py::S::test_bad")],
  ["python3 -m unittest -v", PYTHON, named(like(/^test_good /), like(/^test_bad /))],
  ["python3 -m unittest", PYTHON, counted(like(/^test_bad /))],
  ["go test ./...", { "go.mod": "module a\n", "a_test.go": GO }, named("a > TestGood", "a > TestBad")],
  [
    "cargo test --offline",
    {
      "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n',
      "src/lib.rs": "#[test]\nfn good() {}\n#[test]\nfn bad() { panic!() }\n",
    },
    named("good", "bad"),
  ],
  ["cmake -B out && ctest --test-dir out", { "CMakeLists.txt": CMAKE }, named("good", "bad")],
])("names the tests of `%s`", async ([run, files, census], { skip }) => {
  skip(!has(run.split(" ")[0]));
  const source = makeRepository();
  const commit = source.commitOn("change", files);
  const report = await runOnTree(checkOf(run), await makeCheckContext(source, commit), {
    tree: "change",
    commit,
  });
  expect(report.census, report.findings[0]?.message).toMatchObject(census);
});

it("knows a line that runs tests from one that does not", () => {
  const running = [
    "npm t",
    "yarn run test:unit",
    "cd a && npx jest",
    "make -C src check",
    "./gradlew :app:test",
    "sh ci/run-tests.sh",
    ".venv/bin/pytest -q",
  ];
  const other = [
    "test -f a",
    "npm run lint",
    "eslint test/",
    "cargo clippy --tests",
    "make latest",
    "npm ci && tsc -p test/tsconfig.json",
    "ruff check .",
  ];
  expect([...running, ...other].filter((run) => runsTests(checkOf(run)))).toEqual(running);
});

it("finds what a failed test printed, among tests whose names begin with its own", () => {
  const others = Array.from({ length: 12 }, (_, index) => `=== RUN   TestParse${index}`);
  const output = ["=== RUN   TestParse", "  a_test.go:4: got 1, want 2", ...others].join("\n");
  expect(around("TestParse", output)).toBe("a_test.go:4: got 1, want 2");
});
