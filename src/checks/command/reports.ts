import { Fault } from "../../core/errors.ts";
import type { Finding } from "../../core/findings.ts";
import { clip, firstLine, plural } from "../../core/text.ts";
import type { Workspace } from "../../workspace/types.ts";
import { withoutNoise } from "./excerpt.ts";
import { Tally, tidyName } from "./census/tally.ts";
import type { FileIndex } from "./file-index.ts";
import { InvalidReport, parseReport, type TestCase } from "./junit.ts";

const MAX_REPORT_BYTES = 32 * 2 ** 20;
const MAX_MESSAGE_CHARS = 2000;
const MAX_DESCRIBED = 100;

/** What a command's JUnit reports hold. */
export interface Reports {
  tally: Tally;
  ran: number;
  skipped: number;
  failures: TestCase[];
  /** Tests that passed only when their runner tried them again. */
  flaky: TestCase[];
}

/** What the reports that match a glob add up to, or a sentence on why they cannot be read. */
export async function readReports(
  workspace: Workspace,
  glob: string,
  exitedZero: boolean,
): Promise<Reports | string> {
  const paths = await workspace.find(glob);
  if (paths.length === 0) return `It wrote no JUnit report that matches ${glob}.`;
  const reports: Reports = { tally: new Tally(), ran: 0, skipped: 0, failures: [], flaky: [] };
  let totalBytes = 0;
  for (const path of paths) {
    const bytes = await workspace.read(path, MAX_REPORT_BYTES);
    if (bytes === null) return `Its report ${path} cannot be read.`;
    totalBytes += bytes.length;
    if (totalBytes > MAX_REPORT_BYTES) {
      throw new Fault(
        `The reports that match ${glob} have over ${MAX_REPORT_BYTES} bytes. Leave test output out of them, or split the check.`,
      );
    }
    try {
      await addReport(new TextDecoder().decode(bytes), reports, exitedZero);
    } catch (error) {
      if (error instanceof InvalidReport)
        return `Its report ${path} is not JUnit XML in UTF-8 (${error.message}).`;
      throw error;
    }
  }
  return reports;
}

async function addReport(xml: string, reports: Reports, exitedZero: boolean): Promise<void> {
  const failed = new Map<string, TestCase[]>();
  await parseReport(xml, (test) => {
    const name = nameOf(test);
    if (test.status === "failed") {
      if (!failed.get(name)?.push(test)) failed.set(name, [test]);
      return;
    }
    reports[test.status === "passed" ? "ran" : "skipped"]++;
    reports.tally.add(test.status, name);
    // gotestsum lists each try as a test of its own. Two tests may also share a name, so the runner must agree.
    const tries = test.status === "passed" && exitedZero ? (failed.get(name) ?? []) : [];
    if (tries.length > 0) failed.delete(name);
    const problems = [...test.retried, ...tries.flatMap((earlier) => earlier.problems)];
    if (problems.length > 0) reports.flaky.push({ ...test, problems });
  });
  for (const test of [...failed.values()].flat()) {
    reports.ran++;
    reports.tally.add("failed", nameOf(test));
    reports.failures.push(test);
  }
}

function nameOf({ test, suites }: TestCase): string {
  // node:test gives every test the class "test", escapes quotes twice, and names a `describe` only as a suite.
  const groups = test.classname === "test" ? suites.map((outer) => outer.name) : [test.classname];
  return [...groups, test.name].filter(Boolean).join(" > ").replaceAll("&quot;", '"') || "A test";
}

/** `clean` masks text and makes its paths relative. */
export function describeTests(
  tests: TestCase[],
  files: FileIndex,
  clean: (text: string) => string,
): Finding[] {
  const findings = tests.slice(0, MAX_DESCRIBED).map((test) => describeTest(test, files, clean));
  if (tests.length <= MAX_DESCRIBED) return findings;
  const message = `${plural(tests.length - MAX_DESCRIBED, "more test")} failed.`;
  return [...findings, { rule: "test-failed", severity: "error", message }];
}

function describeTest(testCase: TestCase, files: FileIndex, clean: (text: string) => string): Finding {
  const { test, suites, problems } = testCase;
  const tidy = (text = "") =>
    clip(clean(text), 20 * MAX_MESSAGE_CHARS)
      .replaceAll(/\r\n?/g, "\n")
      .trim();
  const accounts = problems.slice(0, 5).map((problem) => {
    const [message, detail] = [tidy(problem.message), tidy(problem.detail)];
    const headline = firstLine(message, 300);
    // The detail mostly repeats the message, but a diagnosis is read by its first line.
    if (detail.startsWith(message)) return detail;
    return `${detail.includes(message) ? headline : message}\n${unwrapped(detail)}`;
  });
  const account = clip(withoutNoise(accounts.join("\n\n")), MAX_MESSAGE_CHARS);

  const suite = suites.at(-1);
  const file =
    [test.file, test.classname, suite?.file, suite?.name, test.name]
      .map((path) => files.fileOf(tidy(path)))
      .find(Boolean) ?? files.moduleOf(test.classname || test.name);
  const declared = /^[1-9]\d{0,8}$/.test(test.line ?? "") ? { line: Number(test.line) } : {};
  const location = files.mentionedIn(account, file) ?? (file ? { path: file, ...declared } : {});

  const name = tidyName(nameOf(testCase), clean);
  const message = `${file ? name.replace(`${file} > `, "") : name}: ${account || "failed"}`;
  return { rule: "test-failed", severity: "error", message, test: name, ...location };
}

/** node:test wraps a test's error in one of its own. */
function unwrapped(detail: string): string {
  const cause = detail.includes("ERR_TEST_FAILURE") ? detail.indexOf("\n  cause: ") : -1;
  return cause < 0 ? detail : detail.slice(cause + "\n  cause: ".length).replace(/\n\}$/, "");
}
