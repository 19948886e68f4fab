import { expect, it } from "vitest";
import { detectPolicy } from "../../src/cli/detect-policy/index.ts";
import { parsePolicyText } from "../../src/core/policy/parse.ts";

async function detect(files) {
  const found = await detectPolicy({ list: Object.keys(files), read: async (path) => files[path] ?? null });
  return found && { stack: found.stack, ...parsePolicyText(found.yaml, "gatefleet.yaml") };
}
const manifest = (fields) =>
  JSON.stringify({ scripts: { test: "mocha" }, devDependencies: { mocha: "1" }, ...fields });
const says = (text) => expect.stringContaining(text);
const PY = { "tests/test_a.py": "" };
const RUST = { "src/lib.rs": "#[test]\nfn a() {}" };

it.each([
  [
    "npm with a lockfile",
    { "package.json": manifest(), "package-lock.json": "" },
    "npm test",
    { run: "npm ci", cacheKey: ["package.json", "package-lock.json"], cachePaths: ["node_modules"] },
  ],
  [
    "npm without one, saved with a BOM",
    { "package.json": `\uFEFF${manifest()}` },
    "npm test",
    { run: "npm install --no-package-lock", cacheKey: ["package.json"] },
  ],
  [
    "npm with nothing to install",
    { "package.json": manifest({ devDependencies: {} }) },
    "npm test",
    undefined,
  ],
  [
    "npm workspaces",
    { "package.json": '{"workspaces":["a"]}', "a/package.json": manifest() },
    says("--workspaces"),
    { cacheKey: ["**/package.json"], cachePaths: ["**/node_modules"] },
  ],
  [
    "an install script, whose result must not be cached",
    { "package.json": manifest({ scripts: { test: "mocha", postinstall: "prisma generate" } }) },
    "npm test",
    { cacheKey: [] },
  ],
  [
    "tests of built files",
    {
      "package.json": manifest({ scripts: { test: "mocha", build: "tsc" } }),
      "test/a.js": 'require("../dist/a.js")',
    },
    "npm run build && npm test",
    {},
  ],
  [
    "pnpm",
    { "package.json": manifest(), "pnpm-lock.yaml": "lockfileVersion: '6.0'" },
    "pnpm test",
    { run: says("pnpm@8) && pnpm install --frozen-lockfile") },
  ],
  [
    "yarn 1",
    { "package.json": manifest(), "yarn.lock": "" },
    "yarn test",
    { run: says("yarn install --frozen-lockfile") },
  ],
  [
    "yarn 4",
    { "package.json": manifest({ packageManager: "yarn@4.5.0+sha1.ab" }), "yarn.lock": "" },
    "yarn test",
    { run: expect.stringMatching(/cli-dist@4.5.0\) .* yarn install --immutable/) },
  ],
  ["pytest with nothing to install", { ...PY, "src/a.py": "" }, says("PYTHONPATH=src:. pytest"), undefined],
  [
    "pytest with requirements",
    { ...PY, "requirements.txt": "six" },
    says('PATH="$PWD/.venv/bin:$PATH" python -m pytest'),
    { run: says("pytest -r requirements.txt") },
  ],
  [
    "pytest with an extra",
    { ...PY, "pyproject.toml": '[project.optional-dependencies]\ntest = ["six"]' },
    says("pytest"),
    { run: says("--editable '.[test]'"), cacheKey: ["pyproject.toml"] },
  ],
  [
    "pytest for a project with a command of its own",
    { ...PY, "pyproject.toml": '[project.scripts]\ntill = "till:main"' },
    says("pytest"),
    { run: says("--editable .") },
  ],
  [
    "pytest with one test.py",
    { "setup.py": "", "test.py": "def test_a(): pass" },
    says(" ./test.py"),
    undefined,
  ],
  [
    "a compiled Python package",
    { ...PY, "pyproject.toml": '[build-system]\nrequires = ["maturin"]' },
    says("pytest"),
    { cacheKey: [] },
  ],
  [
    "go",
    { "go.mod": "module a\nrequire b v1.0.0", "a_test.go": "" },
    "go test -count=1 ./...",
    { run: says("go mod download") },
  ],
  [
    "pytest with only linters to install",
    { ...PY, "requirements-dev.txt": "# lint\nruff==1\n  # via a\ncoverage[toml]" },
    says("=. pytest"),
    undefined,
  ],
  [
    "go with nothing to install",
    { "go.mod": "module a", "a_test.go": "" },
    "go test -count=1 ./...",
    { run: "(go test -exec true ./... || true)" },
  ],
  [
    "cargo with a lockfile",
    { ...RUST, "Cargo.toml": '[dependencies]\r\n# why\r\nb = "1"', "Cargo.lock": "" },
    "cargo test --offline --no-fail-fast",
    { run: "cargo fetch --locked" },
  ],
  [
    "cargo without one",
    { ...RUST, "Cargo.toml": "[workspace]\n[dependencies.b]" },
    says("--workspace"),
    { run: "cargo fetch", cachePaths: ["Cargo.lock"] },
  ],
  [
    "cargo with nothing to install",
    { ...RUST, "Cargo.toml": "[dependencies]\n\n[features]\na = []" },
    "cargo test --offline --no-fail-fast",
    undefined,
  ],
  [
    "jest, by name",
    { "package.json": manifest({ scripts: { test: "tsc && jest --ci" } }) },
    "npm test -- --verbose",
    {},
  ],
  [
    "bun with no script",
    { "package.json": "{}", "bun.lock": "", "a.test.ts": "" },
    "bun test",
    { run: says("bun install --frozen-lockfile") },
  ],
  [
    "Maven",
    { "pom.xml": "", "src/test/java/ATest.java": "" },
    "mvn -B --offline test",
    { cacheKey: ["**/pom.xml"] },
  ],
  [
    "CMake before a Makefile",
    {
      Makefile: "test:\n\t./demo",
      "CMakeLists.txt": 'option(A_BUILD_TESTS "" OFF)\noption(A_FUZZ_TESTS "" OFF)\nenable_testing()',
    },
    expect.stringMatching(
      /^cmake -S . -B \S+ -DA_BUILD_TESTS=ON && cmake --build .* && ctest .*--no-tests=error$/,
    ),
    undefined,
  ],
  ["make", { Makefile: "test := 1\nlint check: a\n\t./a" }, "make check", undefined],
  [
    "make with a folder named like the target",
    { Makefile: "test:\n\t./a", "test/a.c": "" },
    "make -B test",
    undefined,
  ],
])("fits %s", async (_, files, run, setup) => {
  const policy = await detect(files);
  expect(policy).toMatchObject({
    qa: [{ type: "command", run }, { type: "guard" }],
    secops: [{ type: "secrets" }],
  });
  expect({ setup: policy.setup }).toMatchObject({ setup });
});

it("gives each stack of a repository its own check", async () => {
  const policy = await detect({ ...PY, "package.json": manifest(), "requirements.txt": "six" });
  expect(policy.stack).toBe("npm, pytest");
  expect(policy.qa.map((check) => check.name)).toEqual(["npm tests", "pytest tests", "guard"]);
  expect(policy.setup.run).toMatch(/^npm install .* && python3 -m venv/);
});

it("finds projects in subfolders, but not examples", async () => {
  const policy = await detect({
    "web app/package.json": manifest(),
    "web app/test/inner/package.json": manifest(),
    "python/pyproject.toml": "",
    "python/tests/test_a.py": "",
    "examples/a/package.json": manifest(),
  });
  expect(policy.qa).toMatchObject([
    {
      name: "python pytest tests",
      run: expect.stringMatching(/^cd python && .*pytest/),
      junit: "python/.reports/pytest.xml",
    },
    { name: "web app npm tests", run: "cd 'web app' && npm test" },
    { name: "guard" },
  ]);
  expect(policy.setup).toMatchObject({
    run: "(cd 'web app' && npm install --no-package-lock)",
    cachePaths: ["web app/node_modules"],
  });
});

const GO = { "go.mod": "module a", "a_test.go": "" };
const inFolder = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const NODE = { "package.json": manifest() };
const CRATE = { "Cargo.toml": "", ...RUST };

it.each([
  ["go, npm in web", { ...GO, ...inFolder("web", NODE) }],
  ["go, go in v2", { ...GO, ...inFolder("v2", GO) }],
  ["npm, npm in client", { ...NODE, ...inFolder("client", NODE) }],
  ["npm", { "package.json": manifest({ workspaces: ["a"] }), ...inFolder("a", NODE) }],
  ["cargo, cargo in derive", { ...CRATE, ...inFolder("derive", CRATE) }],
  ["cargo", { ...CRATE, "Cargo.toml": "[workspace]", ...inFolder("derive", CRATE) }],
  ["go", { ...GO, "zlib/Makefile": "test:\n", ...inFolder("tools", GO) }],
])("tests what the project at the root does not: %s", async (stack, files) => {
  expect(await detect(files)).toMatchObject({ stack });
});

it("blocks changes to a language whose tests it cannot run", async () => {
  const ruby = { Gemfile: "", Makefile: "test:\n", "spec/a_spec.rb": "" };
  const { qa } = await detect({ ...NODE, ...inFolder("ruby", ruby), "docs/composer.json": "" });
  expect(qa).toMatchObject([
    { name: "npm tests" },
    { name: "ruby tests", paths: ["*.rb"], run: expect.stringMatching(/Ruby tests.*exit 127$/) },
    { name: "guard" },
  ]);
});

it.each([
  [{ "README.md": "" }],
  [{ "package.json": manifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }) }],
  [{ "package.json": manifest({ scripts: { test: "echo none yet" } }) }],
  [{ "go.mod": "module a", "vendor/b/b_test.go": "" }],
  [{ "Cargo.toml": "", "src/main.rs": "fn main() {}" }],
  [{ Makefile: ".PHONY: test\nall:\n" }],
])("finds no tests in %j", async (files) => {
  expect(await detect(files)).toBeNull();
});

it("names a manifest that it cannot read", async () => {
  await expect(detect({ "package.json": "{" })).rejects.toThrow("package.json is not a valid JSON object");
  await expect(detect({ ...PY, "pyproject.toml": "[" })).rejects.toThrow("Cannot read pyproject.toml");
});
