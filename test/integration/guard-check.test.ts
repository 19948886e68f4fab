import { expect, it } from "vitest";
import { runGuardCheck } from "../../src/checks/guard/index.ts";
import { guardCheckSchema } from "../../src/core/policy/scanners.ts";
import { makeCheckContext } from "../support/check-context.ts";
import { makeRepository } from "../support/repository.ts";

async function guard(base, files, deny = []) {
  const repository = makeRepository(base);
  repository.commitOn("work", files);
  const check = guardCheckSchema.parse({ type: "guard", name: "guard", deny });
  const judgement = await runGuardCheck(check, await makeCheckContext(repository, "work"));
  return {
    ...judgement,
    rules: Object.fromEntries(judgement.findings.map(({ path, rule }) => [path, rule])),
  };
}

/** Each row is a path, its text before and after, and the warning that it earns. */
async function expectWarnings(rows) {
  const side = (at) =>
    Object.fromEntries(rows.filter((row) => row[at] !== undefined).map((row) => [row[0], row[at]]));
  const { outcome, rules } = await guard(side(1), side(2));
  expect(rules).toEqual(side(3));
  expect(outcome).toBe("passed");
}

it("rejects a denied path on either side of a rename", async () => {
  const base = { "infra/out": "one\n", in: "two\n", "infra/gone": "three\n" };
  const files = {
    "infra/out": null,
    out: "one\n",
    in: null,
    "infra/in": "two\n",
    "infra/gone": null,
    free: "",
  };
  const { outcome, rules } = await guard(base, files, ["infra/**"]);
  expect(outcome).toBe("failed");
  expect(rules).toEqual({
    "infra/out": "denied-path",
    "infra/in": "denied-path",
    "infra/gone": "denied-path",
  });
});

it("shows edits to the policy, CI, settings and ignore files", () =>
  expectWarnings([
    ["gatefleet.yaml", "a", "b", "policy-changed"],
    [".github/workflows/ci.yml", "c", null, "ci-changed"],
    ["api/.semgrepignore", undefined, "*", "ignore-file-changed"],
    ["ruff.toml", undefined, "d", "scanner-settings-changed"],
    ["vitest.config.ts", "e", "f", "test-settings-changed"],
    [".github/ISSUE_TEMPLATE/bug.md", "g", "h"],
  ]));

it("shows deleted tests, and not added or renamed ones", () =>
  expectWarnings([
    ["a.test.js", 'it("a");\n', null, "test-deleted"],
    ["b_test.go", "func TestA() {}\nfunc TestB() {}\n", "func TestA() {}\n", "test-deleted"],
    ["src/lib.rs", "#[test]\nfn a() {}\n", "fn a() {}\n", "test-deleted"],
    ["tests/test_c.py", "def test_c(): pass\n", null],
    ["tests/c.py", undefined, "def test_c(): pass\n", "test-deleted"],
    ["tests/test_d.py", "def test_d(): 1\n", null],
    ["tests/test_e.py", undefined, "def test_d(): 1\n"],
    ["f.test.js", 'it("old");\n', 'it("new");\nit("more");\n'],
  ]));

it("shows a changed test script, and not a changed dependency", () => {
  const npm = (scripts, version = "1") => JSON.stringify({ version, scripts }, null, 2);
  const make = "RUN = pytest\nbuild:\n\tcc a.c\ntest:\n\t$(RUN)\n";
  const python = '[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n';
  return expectWarnings([
    ["package.json", npm({ test: "jest" }), npm({ test: "true" }), "test-script-changed"],
    [
      "a/package.json",
      npm({ test: "npm run u", u: "jest" }),
      npm({ test: "npm run u", u: ":" }),
      "test-script-changed",
    ],
    ["b/package.json", npm({ test: "jest" }), `\uFEFF${npm({ test: "jest", start: "a" }, "2")}`],
    ["Makefile", make, make.replace("pytest", "true"), "test-script-changed"],
    ["a/Makefile", make, make.replace("cc", "clang").replaceAll("\n", "\r\n")],
    ["pyproject.toml", python, python.replace("-q", "-k none"), "test-settings-changed"],
    ["a/pyproject.toml", python, python.replace('"1"', '"2"')],
    ["b/pyproject.toml", python, `${python}[tool.ruff.lint]\nignore = ["S"]\n`, "scanner-settings-changed"],
    ["Cargo.toml", "[lib]\n", "[lib]\ntest = false\n", "test-settings-changed"],
  ]);
});

it("shows new markers, and not moved ones or lookalikes", () =>
  expectWarnings([
    ["a.test.js", 'it("a");\n', 'it.skip("a");\n', "test-skipped"],
    ["b.test.js", 'it("b");\n', 'it.only("b");\n', "test-focused"],
    ["c.test.js", undefined, 'test("c", { skip: true });\n', "test-skipped"],
    ["test_d.py", undefined, "@pytest.mark.xfail\n", "test-skipped"],
    ["e_test.go", undefined, "t.Skip()\n", "test-skipped"],
    ["src/f.rs", undefined, "#[ignore]\n", "test-skipped"],
    ["g.py", undefined, "eval(x)  # noqa: S307\n", "suppression-added"],
    ["h.js", undefined, "//\0\n// secretlint-disable\n", "suppression-added"],
    ["main.tf", undefined, "#trivy:ignore:AVD-1\n", "suppression-added"],
    ["i.py", "run(y)  # nosec\n", "if y:\n    run(y)  # nosec\n"],
    ["j.js", undefined, "query.skip(5); model.fit(data); exit(1);\n"],
    ["README.md", undefined, "Use `# noqa` sparingly.\n"],
  ]));

it("gives a marker's line", async () => {
  const text = "x = 1\n".repeat(30);
  const { findings } = await guard({ "a.py": text }, { "a.py": `${text}a()  # nosec\nb()  # nosec\n` });
  expect(findings).toMatchObject([
    { line: 31, message: expect.stringContaining("a()  # nosec (and 1 more line: 32)") },
  ]);
});
