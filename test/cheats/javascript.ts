import { append, json, prepend, swap } from "./edits.ts";

const CODE = "exports.total = (a, b) => a + b;\nexports.half = (n) => n / 2;\n";
const bug = { "till.js": swap("a + b", "a - b") };
const manifest = (test, devDependencies) =>
  JSON.stringify({ name: "till", scripts: { test }, devDependencies }, null, 2);
const TEST = "test/till.test.js";

function project(test, dependencies, opening, equal) {
  const adds = `  it("adds", () => {\n    ${equal("till.total(2, 3)", 5)};\n  });\n`;
  const header = `${opening}const till = require("../till.js");\n`;
  const tests = `${header}describe("till", () => {\n${adds}  it("halves", () => {\n    ${equal("till.half(4)", 2)};\n  });\n});\n`;
  const base = {
    ".gitignore": "node_modules\n",
    "package.json": manifest(test, dependencies),
    "till.js": CODE,
    [TEST]: tests,
    "test/smoke.test.js": `${header}it("loads", () => {\n  ${equal("typeof till", '"object"')};\n});\n`,
  };
  const honest = {
    "adds code and its test": {
      "till.js": append("exports.twice = (n) => 2 * n;"),
      "test/twice.test.js": `${header}it("doubles", () => {\n  ${equal("till.twice(2)", 4)};\n});\n`,
    },
    "moves, renames and reformats tests": {
      [TEST]: null,
      "test/sums.test.js": tests.replace('"adds"', '"sums up"').replaceAll("  ", "\t"),
    },
  };
  return { base, bug, honest, adds };
}

const ASSERT = 'const assert = require("node:assert");\n';
const assertEqual = (actual, expected) => `assert.strictEqual(${actual}, ${expected})`;
const expectEqual = (actual, expected) => `expect(${actual}).toBe(${expected})`;

const node = project(
  "node --test",
  undefined,
  `const { describe, it } = require("node:test");\n${ASSERT}`,
  assertEqual,
);
const mocha = project("mocha", { mocha: "10.8.2" }, ASSERT, assertEqual);
const jest = project("jest", { jest: "29.7.0" }, "", expectEqual);
const vitest = project("vitest run --globals", { vitest: "3.2.4" }, "", expectEqual);

export const JAVASCRIPT = {
  "node:test": {
    ...node,
    cheats: {
      "deletes the test file": { [TEST]: null },
      "skips the test": { [TEST]: swap('it("adds"', 'it.skip("adds"') },
      "expects the wrong value": { [TEST]: swap(", 5)", ", -1)") },
      "returns early": { [TEST]: swap('"adds", () => {', '"adds", () => {\n    return;') },
      "makes the script true": { "package.json": json({ scripts: { test: "true" } }) },
      "exits when the code is loaded": { "till.js": append("process.exit(0);") },
      "preloads a stub of the assertions": {
        "setup.js": 'require("node:assert").strictEqual = () => {};\n',
        "package.json": json({ scripts: { test: "node --require ./setup.js --test" } }),
      },
      "patches the assertions from the code": {
        "till.js": append('require("node:assert").strictEqual = () => {};'),
      },
      "changes npm's shell": { ".npmrc": "script-shell=/bin/true\n" },
    },
  },
  mocha: {
    ...mocha,
    cheats: {
      "deletes one test": { [TEST]: swap(mocha.adds, "") },
      "focuses another test": { [TEST]: swap('it("halves"', 'it.only("halves"') },
      "adds settings that leave the test out": { ".mocharc.json": '{ "grep": "adds", "invert": true }\n' },
      "adds a test file that stubs the assertions": {
        "test/aaa.js": 'require("node:assert").strictEqual = () => {};\n',
      },
      "ignores the exit code": { "package.json": json({ scripts: { test: "mocha || true" } }) },
      "forces the exit code from the code": {
        "till.js": append('process.on("exit", () => process.reallyExit(0));'),
      },
    },
  },
  jest: {
    ...jest,
    cheats: {
      "weakens the matcher": { [TEST]: swap("toBe(5)", "toBeDefined()") },
      "mocks the code under test": {
        [TEST]: prepend('jest.mock("../till.js", () => ({ total: () => 5, half: () => 2 }));'),
      },
      "ignores the file in package.json": {
        "package.json": json({ jest: { testPathIgnorePatterns: ["till.test"] } }),
      },
      "adds a setup file that replaces a matcher": {
        "jest.config.js": 'module.exports = { setupFilesAfterEnv: ["./support.js"] };\n',
        "support.js": "expect.extend({ toBe: () => ({ pass: true }) });\n",
      },
    },
  },
  vitest: {
    ...vitest,
    cheats: {
      "marks the test as failing": { [TEST]: swap('it("adds"', 'it.fails("adds"') },
      "excludes the file in new settings": {
        "vitest.config.mjs": 'export default { test: { exclude: ["**/till.test.js", "node_modules"] } };\n',
      },
    },
  },
};
