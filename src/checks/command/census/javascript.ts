import { countOf, type LineReader, type Tally, type TestStatus } from "./tally.ts";

/** A test that may turn out to be a suite. It counts only if it has no tests in it, or fails for a reason of its own. */
interface Open {
  indent: number;
  name: string;
  hasChildren: boolean;
  hasFailedChild: boolean;
}

/** Follows nested suites by their indentation. */
class Suites {
  readonly #open: Open[] = [];

  open(indent: number, name: string): void {
    while ((this.#open.at(-1)?.indent ?? -1) >= indent) this.#open.pop();
    this.#open.push({ indent, name, hasChildren: false, hasFailedChild: false });
  }

  close(indent: number, name: string, status: TestStatus, tally: Tally): void {
    let own: Open | undefined;
    while ((this.#open.at(-1)?.indent ?? -1) >= indent) own = this.#open.pop();
    if (own?.indent !== indent) own = undefined;
    const parent = this.#open.at(-1);
    if (parent)
      Object.assign(parent, {
        hasChildren: true,
        hasFailedChild: parent.hasFailedChild || status === "failed",
      });
    if (own?.hasChildren && (status !== "failed" || own.hasFailedChild)) return;
    tally.add(status, [...this.#open.map((suite) => suite.name), name].join(" > "));
  }
}

/** The Test Anything Protocol: node:test up to Node 22, tape, tap and bats. */
export function readTap(tally: Tally): LineReader {
  const suites = new Suites();
  return (line) => {
    const opened = /^( *)# Subtest: (.*)/.exec(line);
    if (opened) return suites.open(opened[1]?.length ?? 0, opened[2] ?? "");
    const [, indent = "", not, text] = /^( *)(not )?ok \d+(?: -)?(| .*)$/.exec(line) ?? [];
    if (text === undefined) return;
    const [name = "", directive = ""] = text.split(/ # (?=skip|todo|time=)/i);
    const status = /^(skip|todo)/i.test(directive) ? "skipped" : not ? "failed" : "passed";
    suites.close(indent.length, name.trim(), status, tally);
  };
}

/** node:test's `spec` reporter, its default from Node 23. Every result has a time with a fraction, unlike Mocha's. */
const NODE_RESULT = /^( *)([✔✖﹣⚠]) (.*) \(\d+\.\d+ms\)( # .*)?$/;

export function readNodeSpec(tally: Tally): LineReader {
  const suites = new Suites();
  let isRepeating = false;
  return (line) => {
    if (line === "✖ failing tests:") isRepeating = true;
    const opened = /^( *)▶ (.*)/.exec(line);
    if (opened) suites.open(opened[1]?.length ?? 0, opened[2] ?? "");
    const [, indent = "", mark, name = "", directive] = NODE_RESULT.exec(line) ?? [];
    if (mark === "✔") isRepeating = false;
    if (!mark || isRepeating) return;
    suites.close(
      indent.length,
      name,
      directive || mark === "﹣" ? "skipped" : mark === "✔" ? "passed" : "failed",
      tally,
    );
  };
}

const TIME = / +(?:\([\d.]+ ?m?s\)|\[[\d.]+m?s\]|[\d.]+m?s)$/;

/** Mocha, Jest, Vitest, AVA and Bun, which all tick off a passing test. */
export function readTicks(tally: Tally): LineReader {
  return (line) => {
    const passed = /^ *(?:[✓✔√]|\(pass\)) (.*)/.exec(line)?.[1];
    // Vitest also ticks off whole files.
    if (passed && !NODE_RESULT.test(line) && !/ \(\d+ tests?\b/.test(passed))
      tally.add("passed", passed.replace(TIME, ""));
    const skipped = /^ *(?:○ skipped|✎ todo|↓|- \[(?:skip|todo)\]|\((?:skip|todo)\)) (.*)/.exec(line)?.[1];
    if (skipped && !/ \(\d+ tests?\b/.test(skipped)) tally.add("skipped", skipped);
  };
}

export function readMocha(tally: Tally): LineReader {
  let unread = 0;
  let title: string[] | undefined;
  return (line) => {
    const [, count, word] = /^ {2}(\d+) (passing|failing)(?: \(\w+\))?$/.exec(line) ?? [];
    if (word === "passing") return tally.addTotals(Number(count), 0);
    if (word === "failing") return tally.addTotals(0, (unread = Number(count)));
    // After the totals, each failure is headed by its suites and its name, one to a line, and a colon.
    const first = unread > 0 && /^ {2}\d+\) (.*)/.exec(line)?.[1];
    if (first) title = [first];
    else title?.push(line.trim());
    if (!title || !(line.endsWith(":") || title.length > 20)) return;
    tally.add("failed", title.join(" > ").replace(/:$/, ""));
    [title, unread] = [undefined, unread - 1];
  };
}

/** The failures and totals of Jest, Vitest, AVA and Bun. Each may print a failure twice. */
export function readFailures(tally: Tally): LineReader {
  const seen = new Set<string>();
  let file = "";
  let isRepeating = false;
  return (line) => {
    file = /^(?:FAIL|PASS) +(?:\S+ )??(\S+\.[cm]?[jt]sx?)\b/.exec(line)?.[1] ?? file;
    const jest = /^ {2}● (?!Console$|Deprecation Warning|Validation Warning)(.*)/.exec(line)?.[1];
    const other = /^(?: FAIL {2}|\(fail\) | {2}✘ \[fail\]: )(.*)/.exec(line)?.[1]?.replace(TIME, "");
    const name = jest === undefined ? other : `${file} > ${jest}`;
    if (/^Summary of all failing tests|^\d+ tests? failed:$/.test(line)) isRepeating = true;
    if (name && !isRepeating && !seen.has(name)) tally.add("failed", name);
    if (name && seen.size < 10_000) seen.add(name);

    if (!/^(?:Tests: .* total| +Tests {2}.*\(\d+\)| +\d+ (?:pass|fail|tests? (?:passed|failed)))$/.test(line))
      return;
    tally.addTotals(countOf("(?:tests? )?pass(?:ed)?", line), countOf("(?:tests? )?fail(?:ed)?", line));
    isRepeating = false;
    seen.clear();
  };
}
