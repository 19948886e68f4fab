import { FIXTURES, matchesAny } from "../../../core/globs.ts";
import { TEST_PATHS, TEST_SETTINGS } from "../../guard/paths.ts";

const TESTS = [
  ...TEST_PATHS,
  "{test,spec}-*.{js,cjs,mjs,ts,sh}",
  "*-{test,spec}.{js,cjs,mjs,ts}",
  "*.{snap,golden,test-d.ts}",
  "**/{snapshots,golden,test-d,test{,-,_}{util,utils,helper,helpers,support,data}}/**",
];

const HARNESS = [
  ...TEST_SETTINGS,
  "vite.config.*",
  "{jest,vitest,test,tests}{.,-}setup.*",
  "setup{Tests,-tests}.*",
  "{mocha.opts,bunfig.toml,junit-platform.properties,sitecustomize.py,usercustomize.py,mvnw,gradlew}",
  ".mvn/*.config",
  // `python -m pytest` imports from the working directory first.
  "/{,src/}{pytest,unittest}.py",
];

/** Dependencies stay the change's, even where they are listed beside the tests. */
const isDependencyList = matchesAny([
  "*{requirements,constraints}*.{txt,in}",
  "{package.json,package-lock.json,pnpm-lock.yaml,yarn.lock,Cargo.toml,Cargo.lock,go.mod,go.sum}",
  `!${FIXTURES}`,
]);

export const isHarness = matchesAny(HARNESS);

/** Matches the files that are wholly tests or harness. A check's own globs come last, so that they can make exceptions. */
export function matchesTests(globs: string[]): (path: string) => boolean {
  const isTest = matchesAny([...TESTS, ...HARNESS, ...globs]);
  const isNamed = matchesAny(globs.filter((glob) => !glob.startsWith("!")));
  return (path) => isTest(path) && (isNamed(path) || !isDependencyList(path));
}
