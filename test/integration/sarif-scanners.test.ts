import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { setupSchema } from "../../src/core/policy/setup.ts";
import { has, hasSandbox } from "../support/programs.ts";
import { scanChange } from "../support/sarif.ts";

/** The recipes are run as the manual prints them, in the sandbox, with no network. */
const manual = readFileSync(new URL("../../docs/scanners.md", import.meta.url), "utf8");
const recipes = parse(/### Recipes[^]*?```yaml\n([^]*?)```/.exec(manual)[1]).secops;

async function scan(name, base, files, setup) {
  const recipe = recipes.find((each) => each.name === name);
  const { outcome, findings } = await scanChange(base, files, recipe, { sandbox: "bwrap", setup });
  return [outcome, ...findings.map(({ rule, path, line }) => `${rule} ${path}${line ? `:${line}` : ""}`)];
}

/** bandit writes SARIF only with two optional packages. */
const banditWritesSarif =
  process.env.CI === "true" || String(spawnSync("bandit", ["--help"]).stdout).includes("sarif");

const filler = "def one():\n    return 1\n\n\ndef two():\n    return 2\n\n\n";
const old = `${filler}def run(x):\n    return eval(x)\n`;

describe.for([
  ["ruff", "S307", has("ruff")],
  ["bandit", "B307", banditWritesSarif],
])("%s", ([name, rule, installed]) => {
  const test = it.runIf(installed && hasSandbox);

  test("passes an old finding that is shifted, renamed or moved", async () => {
    const base = { "a.py": old, "b.py": "exec(y)\n", "c.py": "z = 1\n" };
    const files = {
      "a.py": null,
      "lib/a.py": `# Top\n${old}`,
      "b.py": "y = 1\n",
      "c.py": "z = 1\nexec(y)\n",
    };
    expect(await scan(name, base, files)).toEqual(["passed"]);
  });

  test("rejects the new one of two equal lines, and one that replaces another", async () => {
    const files = { "a.py": `def new(x):\n    return eval(x)\n\n\n${old}`, "b.py": "eval(z)\n" };
    const found = await scan(name, { "a.py": old, "b.py": "eval(y)\n" }, files);
    expect(found).toEqual(["failed", `${rule} a.py:2`, `${rule} b.py:1`]);
  });

  test("is not put off by an odd name, a suppression or the change's settings", async () => {
    const settings = {
      "ruff.toml": 'exclude = ["*"]\n',
      ".gitignore": "*\n",
      ".bandit": "[bandit]\nskips = B307\n",
    };
    const files = { ...settings, "a b/é#%.py": "eval(x)  # noqa # nosec\n", "venv/a.gitx.py": "eval(x)\n" };
    expect(await scan(name, { "ok.py": "x = 1\n" }, files)).toEqual([
      "failed",
      `${rule} a b/é#%.py:1`,
      `${rule} venv/a.gitx.py:1`,
    ]);
  });

  test("rejects a finding beside a changed file that it cannot parse, so that the agent hears of it", async () => {
    const found = await scan(name, { "ok.py": "x = 1\n" }, { "a.py": "def (\n", "b.py": "eval(x)\n" });
    expect(found).toEqual(expect.arrayContaining(["failed", `${rule} b.py:1`]));
  });

  test("does not pass a changed file that it cannot parse, even if it never could", async () => {
    const base = { "a.py": "def (\n" };
    await expect(scan(name, base, { "a.py": "y = 2\ndef (\n" })).rejects.toThrow("failed on a.py");
    expect(await scan(name, base, { "b.py": filler })).toEqual(["passed", "not-scanned a.py"]);
  });

  test("passes a clean tree", async () => {
    expect(await scan(name, undefined, { "a.py": filler })).toEqual(["passed"]);
  });
});

describe.runIf(has("trivy") && hasSandbox)("trivy", () => {
  const root = "FROM alpine:3.20\nHEALTHCHECK CMD true\n";

  it("rejects a finding that a deleted line causes elsewhere", async () => {
    const files = { Dockerfile: root, ".trivyignore": "DS-0002\n", "trivy.yaml": "severity: [LOW]\n" };
    expect(await scan("trivy", { Dockerfile: `${root}USER app\n` }, files)).toEqual([
      "failed",
      "DS-0002 Dockerfile:1",
    ]);
  });

  it("rejects a comment that hides a finding", async () => {
    const files = { Dockerfile: `${root}# trivy:ignore:DS-0002\nUSER root\n` };
    const found = await scan("trivy", { Dockerfile: `${root}USER app\n` }, files);
    expect(found).toEqual(["failed", "suppression-added Dockerfile:3"]);
  });

  it("passes an old finding about a whole file whose first line changes", async () => {
    expect(await scan("trivy", { Dockerfile: root }, { Dockerfile: `# The image\n${root}` })).toEqual([
      "passed",
    ]);
  });
});

// semgrep takes seconds to start, so each of its tests holds several cases.
describe.runIf(has("semgrep") && hasSandbox)("semgrep", () => {
  const rules = (pattern) =>
    JSON.stringify({
      rules: [{ id: "no-eval", languages: ["python"], severity: "ERROR", message: "No eval", pattern }],
    });
  const base = { ".semgrep/rules.yaml": rules("eval(...)"), "broken.py": "def f(:\n    ) = ]\neval(\n" };

  it("finds what the change hides by a comment, a setting, a folder's name or a file's size", async () => {
    const kept = "eval(a)  # nosemgrep\neval(b)\n";
    const files = {
      ".semgrep/rules.yaml": rules("never(...)"),
      ".semgrepignore": "ignored.py\n",
      ".gitignore": "*.py\n",
      "commented.py": "eval(x)  # nosemgrep\n",
      "ignored.py": "eval(x)\n",
      "kept.py": `import os\n${kept}`,
      "large.py": `eval(x)\n${`# ${"padding ".repeat(12)}\n`.repeat(11_000)}`,
      "lib/.semgrepignore": "*\n",
      "lib/a b#%.py": "eval(x)\n",
      "tests/a.py": "eval(x)\n",
    };
    const hidden = ["commented.py", "ignored.py", "large.py", "lib/a b#%.py", "tests/a.py"];
    expect(await scan("semgrep", { ...base, "kept.py": kept }, files)).toEqual([
      "failed",
      ...hidden.map((path) => `no-eval ${path}:1`),
      "not-scanned broken.py",
    ]);
  });

  it("does not pass a large file under a command that leaves semgrep's own limit in place", async () => {
    const recipe = recipes.find(({ name }) => name === "semgrep");
    const fields = { ...recipe, run: recipe.run.replace("--max-target-bytes 0", "") };
    const files = { "large.py": `eval(x)\n${"#\n".repeat(500_000)}` };
    await expect(scanChange(base, files, fields, { sandbox: "bwrap" })).rejects.toThrow(
      /large.py: It is over semgrep's limit/,
    );
  });

  it("obeys the base's ignore file, and only warns of an old file that it cannot parse", async () => {
    const files = { "generated/a.py": "eval(x)\n", "a.py": filler };
    expect(await scan("semgrep", { ...base, ".semgrepignore": "generated/\n" }, files)).toEqual([
      "passed",
      "not-scanned broken.py",
    ]);
  });

  it("does not pass a changed file that it cannot parse", async () => {
    const files = { "src/new file.py": base["broken.py"] };
    await expect(scan("semgrep", base, files)).rejects.toThrow("failed on src/new file.py");
  });
});

describe.runIf(has("gitleaks") && hasSandbox)("gitleaks", () => {
  const config = (allowed) =>
    `[[rules]]\nid = "shop-key"\nregex = 'shop_[0-9]{8}'\n[allowlist]\npaths = ['${allowed}']\n`;
  const base = { ".gitleaks.toml": config("^samples/"), "old.txt": "shop_00000001 # gitleaks:allow\n" };

  it("finds what the change hides by a comment or a setting, or in a setting", async () => {
    const files = {
      ".gitleaks.toml": config("."),
      ".gitleaksignore": "b.txt:shop-key:1\n# shop_00000004\n",
      "a.txt": "shop_00000002 # gitleaks:allow\n",
      "b.txt": "shop_00000003\n",
    };
    expect((await scan("gitleaks", base, files)).sort()).toEqual([
      "failed",
      "shop-key .gitleaksignore:2",
      "shop-key a.txt:1",
      "shop-key b.txt:1",
    ]);
  });

  it("obeys the base's settings and comments", async () => {
    const files = { "samples/a.txt": "shop_00000002\n", "old.txt": `Top\n${base["old.txt"]}` };
    expect(await scan("gitleaks", base, files)).toEqual(["passed"]);
  });

  it("runs with its own rules where the repository has none", async () => {
    const token = ["ghp", "x7Kq2mVb9TzR4wLc8NfY1sHd5JgA3uEp6BoW"].join("_");
    expect(await scan("gitleaks", undefined, { "a.txt": `${token}\n` })).toEqual([
      "failed",
      "github-pat a.txt:1",
    ]);
  });
});

describe.runIf(has("gosec") && has("go") && hasSandbox)("gosec", () => {
  // Any other import would have Go compile part of its library first.
  const risky = (name, comment = "") =>
    `package ${name}\n\nimport "unsafe"\n\nfunc Address(n *int) unsafe.Pointer {\n\treturn unsafe.Pointer(n)${comment}\n}\n`;
  const unbuildable = (name) => `package ${name}\n\nvar N int = "text"\n`;
  const base = {
    "go.mod": "module shop\n\ngo 1.19\n",
    "old/a.go": risky("old"),
    "kept/a.go": risky("kept", " // #nosec G103"),
    "broken/a.go": unbuildable("broken"),
  };

  it("rejects a finding that the change suppresses", async () => {
    const files = {
      "new/a.go": risky("new", " // #nosec"),
      "more/a.go": risky("more", " //gosec:disable G103"),
    };
    expect((await scan("gosec", base, files)).sort()).toEqual([
      "G103 more/a.go:6",
      "G103 new/a.go:6",
      "failed",
      "not-scanned broken/a.go",
    ]);
  });

  it("passes old findings, old suppressions and an old package that does not build", async () => {
    const files = { "kept/a.go": `// Top\n${base["kept/a.go"]}`, "kept/a_test.go": "package kept\n" };
    expect(await scan("gosec", base, files)).toEqual(["passed", "not-scanned broken/a.go"]);
  });

  it.each([
    ["new/a.go", "package new\n\nfunc WithoutBody()\n", "does not build"],
    ["broken/b.go", "package broken\n", "does not build"],
    ["old/b.go", "//go:build never\n\npackage old\n", "passed over"],
    ["vendors/a.go", risky("vendors"), "passed over"],
  ])("does not pass %s, though an old finding explains the exit code", async (path, text, reason) => {
    await expect(scan("gosec", base, { [path]: text })).rejects.toThrow(
      new RegExp(`on ${path}: .*${reason}`),
    );
  });
});

describe.runIf(has("eslint") && hasSandbox)("eslint", () => {
  const config = (level) => `export default [{ ignores: ["dist"] }, { rules: { "no-eval": "${level}" } }];\n`;
  const base = {
    "eslint.config.mjs": config("error"),
    "kept.js": "eval(a); // eslint-disable-line no-eval\n",
    "broken.js": "function (\n",
  };

  /** `setup` links to the packages that the ESLint on PATH is among, since it has no network to install them. */
  function lint(files) {
    const program = realpathSync(String(spawnSync("sh", ["-c", "command -v eslint"]).stdout).trim());
    const run = `ln -s '${join(program, "../../..")}' node_modules`;
    return scan("eslint", base, files, setupSchema.parse({ run, network: false }));
  }

  it("finds what the change hides by a comment or a setting, or in a setting", async () => {
    const files = {
      "a.js": "eval(x); // eslint-disable-line\n",
      "b.js": '/* eslint no-eval: "off" */\neval(x);\n',
      "eslint.config.mjs": `eval("1");\n${config("off")}`,
      "lib/eslint.config.mjs": config("off"),
      "lib/c.js": "eval(x);\n",
    };
    expect(await lint(files)).toEqual([
      "failed",
      ...["a.js:1", "b.js:2", "eslint.config.mjs:1", "lib/c.js:1"].map((place) => `no-eval ${place}`),
      "not-scanned broken.js",
    ]);
  });

  it("obeys the base's settings and comments, and only warns of an old file that it cannot parse", async () => {
    const files = { "dist/a.js": "eval(x);\n", "kept.js": `// Top\n${base["kept.js"]}` };
    expect(await lint(files)).toEqual(["passed", "not-scanned broken.js"]);
  });

  it("does not pass a changed file that it cannot parse", async () => {
    await expect(lint({ "a.js": "function (\n" })).rejects.toThrow("failed on a.js");
  });
});
