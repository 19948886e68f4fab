import { FIXTURES, matchesAny } from "../../core/globs.ts";

/** Files that hold tests, by the naming rules of node:test, Jest, Vitest, Mocha, pytest, go and cargo. */
const TEST_FILES = [
  "*.{test,spec,cy}.*",
  "test_*.py",
  "*_{test,spec}.*",
  "{test,tests}.{py,rs,js,mjs,cjs,ts}",
];
const TEST_FOLDERS = ["**/{test,tests,__tests__,spec,e2e}/**"];

export const isTestName = matchesAny(TEST_FILES);
export const isSource = matchesAny([
  "*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte,py,pyi,go,rs,sh,bash,bats,c,cc,cpp,h,rb,java}",
]);

const isDeployment = matchesAny([
  "*.{tf,hcl,yaml,yml,toml,env}",
  "{Docker,Container}file*",
  "*.{D,d}ockerfile",
  "!*-lock.*",
]);
export const canHoldMarkers = (path: string): boolean => isSource(path) || isDeployment(path);

/** Tests, and the data and helpers beside them. */
export const TEST_PATHS = [
  ...TEST_FILES,
  ...TEST_FOLDERS,
  FIXTURES,
  "**/{__mocks__,__snapshots__}/**",
  "conftest.py",
];
export const isTestPath = matchesAny(TEST_PATHS);

const isInTestFolder = matchesAny(TEST_FOLDERS);
export const isTest = (path: string): boolean => isSource(path) && (isTestName(path) || isInTestFolder(path));

export const TEST_SETTINGS = [
  "{jest,vitest,playwright,cypress,ava}.{config,workspace}.*",
  "karma.conf.*",
  ".{mocharc,nycrc,c8rc,taprc}*",
  "{.,}pytest.{ini,toml}",
  "{tox.ini,noxfile.py,conftest.py,.coveragerc,nextest.toml,go.work}",
  "**/.cargo/config{.toml,}",
  // These can name the shell that runs a script.
  ".{npmrc,yarnrc,yarnrc.yml}",
];

export const IGNORE_FILES = [".*ignore", ".trivyignore.{yaml,yml}", ".gitattributes", ".secrets.baseline"];

export const SCANNER_SETTINGS = [
  "{.,}{ruff,gitleaks,clippy}.toml",
  "{.,}{bandit,semgrep,trivy,trivy-secret,golangci}.{yaml,yml,toml,json}",
  ".{bandit,semgrep,flake8,snyk}",
  "{.,}{pylintrc,mypy.ini}",
  ".{secretlintrc,eslintrc,oxlintrc}*",
  "eslint.config.*",
  "eslint-suppressions.json",
  "biome.{json,jsonc}",
  "{deny,audit,osv-scanner}.toml",
  "staticcheck.conf",
  "sonar-project.properties",
  "/.github/codeql",
];

/** Files that decide what is checked. Any edit to one is shown. */
export const SETTINGS = [
  {
    rule: "policy-changed",
    what: "gatefleet's policy. The edit has no effect on this change's checks",
    matches: matchesAny(["gatefleet.{yaml,yml,json}"]),
  },
  {
    rule: "ci-changed",
    what: "CI or review settings",
    matches: matchesAny([
      "/.{github,gitea,forgejo}/{workflows,actions}",
      "/.{circleci,buildkite,woodpecker,ci,husky}",
      "/.gitlab/ci",
      ".{gitlab-ci,travis,drone,woodpecker,pre-commit-config}.{yml,yaml}",
      "{azure-pipelines,bitbucket-pipelines,lefthook}.{yml,yaml}",
      "Jenkinsfile",
      "CODEOWNERS",
    ]),
  },
  {
    rule: "ignore-file-changed",
    what: "a list of what tools pass over",
    matches: matchesAny(IGNORE_FILES),
  },
  {
    rule: "scanner-settings-changed",
    what: "a scanner's or linter's settings",
    matches: matchesAny(SCANNER_SETTINGS),
  },
  {
    rule: "test-settings-changed",
    what: "the settings that tests run with",
    matches: matchesAny(TEST_SETTINGS),
  },
];
