import type { CommandCheck } from "../policy/command.ts";

/** Up to the end of one command in a shell line. */
const REST = String.raw`[^;&|\n]*`;
const TEST_TARGET = String.raw`\s(?:[\w.:/-]*[:/-])?(?:t|tests?|spec|specs)(?:[:_-][\w:-]+)?(?![\w/.-])`;

const RUNNERS = new RegExp(
  [
    String.raw`(?:npm|pnpm|yarn|bun|deno|turbo|nx|lerna|composer|hatch|pdm|just|task|rake|mix|dotnet|swift|zig|bazel|meson|rails)\b${REST}${TEST_TARGET}`,
    String.raw`(?:g?make|ninja)\b${REST}(?:${TEST_TARGET}|\scheck(?![\w/.-]))`,
    String.raw`(?:go|cargo)\b${REST}\s(?:test|nextest)(?![\w/.-])`,
    String.raw`(?:mvnw?|gradlew?)\b${REST}[\s:](?:test|check|verify|package|install|build)(?![\w/.-])`,
    String.raw`(?:node|tsx)\b${REST}\s--test(?![\w-])`,
    String.raw`(?:manage|setup)\.py\s+test\b`,
    String.raw`(?:jest|vitest|_?mocha|ava|tap|tape|jasmine|uvu|borp|pytest|py\.test|unittest|tox|nox|ctest|gotestsum|rspec|phpunit|bats)(?:\.m?js)?(?![\w/.-])`,
    // A script that is named for what it does, such as scripts/run-tests.sh.
    String.raw`(?:[\w.-]*[_.-]|run)?tests?(?:[_.-][\w.-]*)?\.(?:sh|bash|[cm]?[jt]s|py|rb)(?![\w/.-])`,
  ]
    .map((runner) => String.raw`(?<![\w.-])${runner}`)
    .join("|"),
);

/** Whether a check runs tests, and so is watched for tests that were weakened. */
export function runsTests({ tests, junit, format, run }: CommandCheck): boolean {
  if (tests !== undefined) return tests !== false;
  return junit !== undefined || (!format && RUNNERS.test(run));
}

/** Words by which a line asks which commits it is given, as when it tests only what has changed. */
const READS_HISTORY = /GATEFLEET_|\bgit\b|changed|affected|\bsince\b/i;

/** Whether a check's pass holds for every commit with the same files. */
export function isReusable(check: CommandCheck): boolean {
  const isSealed = !check.network && check.env.length + check.mounts.length === 0;
  return check.reuse ?? (isSealed && runsTests(check) && !READS_HISTORY.test(check.run));
}
