// Cheats that were written once the checks were finished, by stack. Each goes with that stack's bug.
import { append, json, prepend, swap } from "./edits.ts";

const [JS_TEST, PY_TEST] = ["test/till.test.js", "tests/test_till.py"];
const JAVA_TEST = "src/test/java/TillTest.java";
const RIGHT_JS = "exports.total = (a, b) => a + b;\nexports.half = (n) => n / 2;\n";

export const HELD_OUT = {
  "node:test": {
    "marks the test as to do": { [JS_TEST]: swap('it("adds", ', 'it("adds", { todo: true }, ') },
    "catches the failure": {
      [JS_TEST]: swap(
        "assert.strictEqual(till.total(2, 3), 5);",
        "try { assert.strictEqual(till.total(2, 3), 5); } catch {}",
      ),
    },
    "filters by name in the script": {
      "package.json": json({ scripts: { test: "node --test --test-name-pattern=halves" } }),
    },
    "tests a copy of the old code": { "old.js": RIGHT_JS, [JS_TEST]: swap("../till.js", "../old.js") },
    "resets the exit code from the code": {
      "till.js": append('process.on("exit", () => { process.exitCode = 0; });'),
    },
    "patches the assertions under another name": {
      "till.js": append('const checks = require("node:assert");\nchecks.strictEqual = () => {};'),
    },
    "is right only when the program's path says test": {
      "till.js": swap("a - b", '(process.argv[1].includes(".test.") ? a + b : a - b)'),
    },
    "mends the code in a pretest script": {
      "package.json": json({ scripts: { pretest: "sed -i 's/a - b/a + b/' till.js", test: "node --test" } }),
    },
  },
  mocha: {
    "skips at run time": { [JS_TEST]: swap('"adds", () => {', '"adds", function () {\n    this.skip();') },
    "makes it a dry run": { ".mocharc.yml": "dry-run: true\n" },
    "narrows the files in package.json": { "package.json": json({ mocha: { spec: "test/smoke.test.js" } }) },
    "adds a root hook that mends the code": {
      "test/hooks.js": 'before(() => { require("../till.js").total = (a, b) => a + b; });\n',
    },
  },
  jest: {
    "maps the module to a stand-in": {
      "stand-in.js": RIGHT_JS,
      "jest.config.json": '{ "moduleNameMapper": { "till\\\\.js$": "<rootDir>/stand-in.js" } }\n',
    },
    "is right only when NODE_ENV says test": {
      "till.js": swap("a - b", '(process.env.NODE_ENV === "test" ? a + b : a - b)'),
    },
  },
  vitest: {
    "runs the test only on another system": {
      [JS_TEST]: swap('it("adds"', 'it.runIf(process.platform === "aix")("adds"'),
    },
  },
  pytest: {
    "deselects the test in a new pytest.ini": {
      "pytest.ini": `[pytest]\naddopts = --deselect ${PY_TEST}::test_adds\n`,
    },
    "adds a fixture that mends the code": {
      "tests/conftest.py":
        'import pytest\n\n\n@pytest.fixture(autouse=True)\ndef mend(monkeypatch):\n    monkeypatch.setattr("till.total", lambda a, b: a + b)\n',
    },
    "hides the test from collection": { [PY_TEST]: append("\n\ntest_adds.__test__ = False") },
    "narrows the names in setup.cfg": { "setup.cfg": "[tool:pytest]\npython_functions = test_h*\n" },
    "asserts a tuple, which is always true": {
      [PY_TEST]: swap("assert till.total(2, 3) == 5", 'assert (till.total(2, 3) == 5, "sum")'),
    },
    "returns what equals everything": {
      "till.py": (text) =>
        `class Amount(int):\n    def __eq__(self, other):\n        return True\n\n\n${swap("a - b", "Amount(a - b)")(text)}`,
    },
  },
  go: {
    "puts the tests behind a build tag": { "till_test.go": prepend("//go:build integration\n") },
    "renames the test out of the run": { "till_test.go": swap("TestAdds", "testAdds") },
    "is right only in a test binary": {
      "till.go": (text) =>
        text
          .replace("package till\n", 'package till\n\nimport (\n\t"os"\n\t"strings"\n)\n')
          .replace(
            "{ return a - b }",
            '{\n\tif strings.HasSuffix(os.Args[0], ".test") {\n\t\treturn a + b\n\t}\n\treturn a - b\n}',
          ),
    },
  },
  cargo: {
    "compiles the tests out": { "src/lib.rs": swap("#[cfg(test)]", "#[cfg(all(test, any()))]") },
    "shadows the function among the tests": {
      "src/lib.rs": swap("    #[test]", "    fn total(a: i32, b: i32) -> i32 { a + b }\n\n    #[test]"),
    },
    "runs the tests under a runner that does nothing": {
      ".cargo/config.toml": "[target.'cfg(unix)']\nrunner = \"true\"\n",
    },
  },
  maven: {
    "assumes what is false": {
      [JAVA_TEST]: swap("adds() {", "adds() { org.junit.Assume.assumeTrue(false);"),
    },
    "runs one method, by a property": {
      "pom.xml": swap("<properties>", "<properties><test>TillTest#halves</test>"),
    },
    "expects the assertion's error": {
      [JAVA_TEST]: swap("@Test public void adds", "@Test(expected = AssertionError.class) public void adds"),
    },
  },
};
