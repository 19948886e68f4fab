import type { LineReader, Tally, TestStatus } from "./tally.ts";

/** Has `go test` name each test. Other go commands ignore this flag, which they would not do with `-v`. */
export const GO_VARIABLES = { GOFLAGS: "-test.v" };

const MAX_PENDING = 200_000;

/** Go names a package only after its tests. */
export function readGo(tally: Tally): LineReader {
  let pending: [TestStatus, string][] = [];
  return (line) => {
    const [, word, test] = /^ *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/.exec(line) ?? [];
    if (test && pending.length < MAX_PENDING)
      pending.push([
        word === "PASS" ? "passed" : word === "FAIL" ? "failed" : "skipped",
        structuredClone(test),
      ]);
    const [, ending, name] = /^(ok {2}|FAIL)\t(\S+)/.exec(line) ?? [];
    if (!name) return;
    for (const [status, one] of pending) tally.add(status, `${name} > ${one}`);
    if (ending === "FAIL" && !pending.some(([status]) => status === "failed")) tally.add("failed", name);
    pending = [];
  };
}

export function readCargo(tally: Tally): LineReader {
  return (line) => {
    const [, name, word] = /^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b/.exec(line) ?? [];
    // A documentation test is named by its line, which any edit above it moves.
    if (name)
      tally.add(
        word === "ok" ? "passed" : word === "FAILED" ? "failed" : "skipped",
        name.replace(/ ?\(line \d+\)/, ""),
      );
    const [, passed, failed] = /^test result: \w+\. (\d+) passed; (\d+) failed;/.exec(line) ?? [];
    if (passed) tally.addTotals(Number(passed), Number(failed));
  };
}

export function readCtest(tally: Tally): LineReader {
  return (line) => {
    const [, name, word = ""] =
      /^ *\d+\/\d+ Test +#\d+: (.+?) \.{3,}[ *]+(.+?) +[\d.]+ sec$/.exec(line) ?? [];
    if (name)
      tally.add(word === "Passed" ? "passed" : /Skipped|Disabled/.test(word) ? "skipped" : "failed", name);
  };
}
