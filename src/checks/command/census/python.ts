import { countOf, type LineReader, type Tally, type TestStatus } from "./tally.ts";

/** Has pytest end its output with a line for each test. */
export const PYTEST_VARIABLES = { PYTEST_ADDOPTS: "-rfExXp" };

const PYTEST_STATUSES: Record<string, TestStatus> = {
  PASSED: "passed",
  FAILED: "failed",
  ERROR: "failed",
  XFAIL: "skipped",
  XPASS: "skipped",
};

export function readPytest(tally: Tally): LineReader {
  return (line) => {
    const [, word = "", name] =
      /^([A-Z]{5,6}) (\S+\.(?:py|rst|txt|md)(?:::.*?)?)(?: - .*)?$/.exec(line) ?? [];
    const status = PYTEST_STATUSES[word];
    if (status && name) tally.add(status, name);
    if (/^(?:=+ )?(?:\d+ [a-z]+(?:, )?)+ in [\d.]+s\b/.test(line))
      tally.addTotals(countOf("passed", line), countOf("failed", line) + countOf("errors?", line));
  };
}

export function readUnittest(tally: Tally): LineReader {
  let ran: number | undefined;
  return (line) => {
    const [, name, word] = /^(\w+ \([\w.]+\)) \.\.\. (ok|skipped)\b/.exec(line) ?? [];
    if (name) tally.add(word === "ok" ? "passed" : "skipped", name);
    const failed = /^(?:FAIL|ERROR): (\w+ \([\w.]+\).*)/.exec(line)?.[1];
    if (failed) tally.add("failed", failed);
    const count = /^Ran (\d+) tests? in [\d.]+s$/.exec(line)?.[1];
    if (count) ran = Number(count);
    if (ran === undefined || !/^(?:OK|FAILED)\b/.test(line)) return;
    const of = (key: string) => Number(new RegExp(`[(,] ?${key}=(\\d+)`).exec(line)?.[1] ?? 0);
    const failures = of("failures") + of("errors");
    tally.addTotals(Math.max(ran - failures - of("skipped") - of("expected failures"), 0), failures);
    ran = undefined;
  };
}
