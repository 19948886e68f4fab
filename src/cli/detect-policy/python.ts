import { parse } from "smol-toml";
import { z } from "zod";
import { GatefleetError, messageOf } from "../../core/errors.ts";
import { firstLine } from "../../core/text.ts";
import { anyHolds, ownFiles, shellWord, type Stack, type Tree } from "./stack.ts";

const groups = z.record(z.string(), z.array(z.unknown())).catch({});
const pyprojectSchema = z.object({
  project: z
    .object({
      dependencies: z.array(z.string()).catch([]),
      dynamic: z.array(z.string()).catch([]),
      "optional-dependencies": groups,
      scripts: z.unknown().optional(),
      "entry-points": z.unknown().optional(),
    })
    .prefault({ dependencies: [], dynamic: [], "optional-dependencies": {} }),
  "dependency-groups": groups,
  "build-system": z.object({ requires: z.array(z.string()) }).catch({ requires: [] }),
  tool: z.object({ poetry: z.unknown().optional() }).catch({}),
});

const PROJECT_FILES = ["pyproject.toml", "setup.py", "setup.cfg"];
const TEST_GROUPS = ["test", "tests", "testing", "dev"];
const REQUIREMENTS = /^(requirements([-_./](base|dev|tests?|testing))?|(dev|tests?)[-_/]requirements)\.txt$/;
const COMPILING_BACKEND = /maturin|meson|scikit.build|cython|setuptools.rust|pybind11/i;
/** Tools that projects list beside their test dependencies, and that no test run needs. */
const OTHER_TOOLS =
  /^\s*(#|$|(black|build|coverage|flake8|isort|mypy|nox|pre-commit|pylint|pyright|ruff|sphinx|tox|twine|wheel)(?![\w-]))/i;
/** pytest looks for tests in every subfolder. */
const PYTEST = { name: "pytest", covers: ["pytest"] };
const REPORT = ".reports/pytest.xml";

/** Whether the repository declares itself a Python project, rather than only holding some Python files. */
export function isPythonProject({ list }: Tree): boolean {
  return list.some(
    (path) =>
      [...PROJECT_FILES, "pytest.ini", "tox.ini", "conftest.py"].includes(path) || REQUIREMENTS.test(path),
  );
}

export async function detectPython(tree: Tree): Promise<Stack | null> {
  const hasUsualTests = ownFiles(tree, /(^|\/)(test_[^/]*|[^/]*_test)\.py$/).length > 0;
  // pytest collects a file of this name only when it is given one.
  const named = hasUsualTests ? [] : ownFiles(tree, /(^|\/)tests?\.py$/);
  if (!hasUsualTests && !(await anyHolds(tree, named, /^\s*def test/m))) return null;
  const has = (path: string) => tree.list.includes(path);
  const pyproject = await readPyproject(tree);
  const { project } = pyproject;
  const extra = testGroupOf(project["optional-dependencies"]) ?? (await setuptoolsExtra(tree));
  const group = testGroupOf(pyproject["dependency-groups"]);
  const requirements: string[] = [];
  for (const file of tree.list.filter((path) => REQUIREMENTS.test(path))) {
    if ((await tree.read(file))?.split("\n").some(isNeeded)) requirements.push(file);
  }
  const isCompiled =
    pyproject["build-system"].requires.some((tool) => COMPILING_BACKEND.test(tool)) ||
    (await anyHolds(tree, ["setup.py"], /ext_modules/));
  const installsProject =
    isCompiled ||
    extra !== undefined ||
    project.dependencies.length > 0 ||
    // Tests may ask for what only an installation has: its version, its commands, its plugins.
    project.dynamic.length > 0 ||
    (project.scripts ?? project["entry-points"]) !== undefined ||
    pyproject.tool.poetry !== undefined ||
    (await anyHolds(tree, ["setup.py", "setup.cfg"], /install_requires\s*=(?!\s*\[\s*\])|entry_points/));

  // Ahead of any installed copy of the project, so that it is the change that gets tested.
  const path = tree.list.some((file) => /^src\/.*\.py$/.test(file)) ? "src:." : ".";
  const testWith = (pytest: string) => ({
    run: `${isCompiled ? "" : `PYTHONPATH=${path} `}${pytest} --junitxml=${REPORT}${named.map((file) => ` ${shellWord(`./${file}`)}`).join("")}`,
    junit: REPORT,
  });
  if (!installsProject && !group && requirements.length === 0) return { ...PYTEST, test: testWith("pytest") };

  const pip = ".venv/bin/python -m pip install --quiet";
  const venv = "python3 -m venv --system-site-packages .venv";
  const option = (flag: string, value: string | undefined) => (value ? ` ${flag} ${shellWord(value)}` : "");
  let steps: string[];
  if (has("uv.lock")) {
    steps = [
      withTool(
        "uv",
        `uv sync --frozen --no-cache${option("--extra", extra)}${option("--group", group)} && uv pip install --no-cache pytest`,
      ),
    ];
  } else if (has("poetry.lock")) {
    steps = [
      venv,
      withTool("poetry", `poetry install --no-cache${option("--extras", extra)}`),
      `${pip} pytest`,
    ];
  } else {
    const itself = option("--editable", installsProject ? `.${extra ? `[${extra}]` : ""}` : undefined);
    const files = requirements.map((file) => option("-r", file)).join("");
    steps = [
      venv,
      ...(group ? [`${pip} 'pip>=25.1'`] : []),
      `${pip} pytest${files}${itself}${option("--group", group)}`,
    ];
  }
  const keys = [...PROJECT_FILES, "uv.lock", "poetry.lock", ".python-version"].filter(has);
  // One file of requirements may include another.
  const included = tree.list.some((file) => /requirements|constraints/.test(file))
    ? ["**/*{requirements,constraints}*"]
    : [];
  return {
    ...PYTEST,
    test: testWith('PATH="$PWD/.venv/bin:$PATH" python -m pytest'),
    setup: {
      steps,
      cacheKey: isCompiled ? [] : [...keys, ...included],
      cachePaths: [".venv", "**/*.egg-info"],
    },
  };
}

/** Runs a line with a tool from PyPI, which is installed for just that long if the machine lacks it. */
function withTool(tool: string, line: string): string {
  const install = `python3 -m venv ~/.gatefleet-tool && ~/.gatefleet-tool/bin/pip install --quiet ${tool}`;
  return `( (command -v ${tool} || (${install})) && PATH=$PATH:~/.gatefleet-tool/bin && ${line} && rm -rf ~/.gatefleet-tool)`;
}

const isNeeded = (entry: unknown) => typeof entry !== "string" || !OTHER_TOOLS.test(entry);

function testGroupOf(declared: Record<string, unknown[]>): string | undefined {
  return TEST_GROUPS.find((name) => declared[name]?.some(isNeeded));
}

async function readPyproject(tree: Tree) {
  const text = (await tree.read("pyproject.toml")) ?? "";
  try {
    return pyprojectSchema.parse(parse(text));
  } catch (error) {
    throw new GatefleetError(
      "invalid",
      `Cannot read pyproject.toml: ${firstLine(messageOf(error), 200)}. Fix it, or write a gatefleet.yaml.`,
    );
  }
}

async function setuptoolsExtra(tree: Tree): Promise<string | undefined> {
  for (const name of TEST_GROUPS) {
    const declared = new RegExp(`extras_require[^]*?(["']${name}["']\\s*:|\\n${name}\\s*=)`);
    if (await anyHolds(tree, ["setup.py", "setup.cfg"], declared)) return name;
  }
  return undefined;
}
