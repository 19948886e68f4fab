import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { has, hasSandbox } from "../support/programs.ts";
import { scanChange } from "../support/sarif.ts";

/** The recipes are run as the manual prints them, in the sandbox, with no network. */
const manual = readFileSync(new URL("../../docs/scanners.md", import.meta.url), "utf8");
const recipes = parse(/### Recipes[^]*?```yaml\n([^]*?)```/.exec(manual)[1]).secops;

async function scan(name, base, files) {
  const recipe = recipes.find((each) => each.name === name);
  const { outcome, findings } = await scanChange(base, files, recipe, { sandbox: "bwrap" });
  return [outcome, ...findings.map(({ rule, path, line }) => `${rule} ${path}:${line}`)];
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

  it("passes an old finding about a whole file whose first line changes", async () => {
    expect(await scan("trivy", { Dockerfile: root }, { Dockerfile: `# The image\n${root}` })).toEqual([
      "passed",
    ]);
  });
});
