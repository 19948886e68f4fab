import { Fault } from "../../core/errors.ts";
import type { Finding } from "../../core/findings.ts";
import { clip, firstLine, plural } from "../../core/text.ts";
import type { Workspace } from "../../workspace/types.ts";
import { withoutNoise } from "./excerpt.ts";
import { InvalidReport, MAX_FAILURES, type TestTally, tallyReport, type TestFailure } from "./junit.ts";
import type { FileIndex } from "./file-index.ts";

const MAX_REPORT_BYTES = 32 * 2 ** 20;
const MAX_MESSAGE_CHARS = 2000;

/** What the reports that match a glob add up to, or a sentence on why they cannot be read. */
export async function readReports(workspace: Workspace, glob: string): Promise<TestTally | string> {
  const paths = await workspace.find(glob);
  if (paths.length === 0) return `It wrote no JUnit report that matches ${glob}.`;
  const tally: TestTally = { ran: 0, skipped: 0, failed: 0, failures: [] };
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
      await tallyReport(new TextDecoder().decode(bytes), tally);
    } catch (error) {
      if (error instanceof InvalidReport)
        return `Its report ${path} is not JUnit XML in UTF-8 (${error.message}).`;
      throw error;
    }
  }
  return tally;
}

/** `clean` masks text and makes its paths relative. */
export function failedTests(tally: TestTally, files: FileIndex, clean: (text: string) => string): Finding[] {
  const findings = tally.failures.map((failure) => describeTest(failure, files, clean));
  if (tally.failed <= MAX_FAILURES) return findings;
  const message = `${plural(tally.failed - MAX_FAILURES, "more test")} failed.`;
  return [...findings, { rule: "test-failed", severity: "error", message }];
}

function describeTest(
  { test, suites, problems }: TestFailure,
  files: FileIndex,
  clean: (text: string) => string,
): Finding {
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

  // node:test gives every test the class "test", escapes quotes twice, and names a `describe` only as a suite.
  const groups = test.classname === "test" ? suites.map((outer) => outer.name) : [test.classname];
  const names = [...groups, test.name].map(tidy).filter((name) => name && name !== file);
  const name = firstLine(names.join(" > ").replaceAll("&quot;", '"'), 300) || (file ?? "A test");
  return { rule: "test-failed", severity: "error", message: `${name}: ${account || "failed"}`, ...location };
}

/** node:test wraps a test's error in one of its own. */
function unwrapped(detail: string): string {
  const cause = detail.includes("ERR_TEST_FAILURE") ? detail.indexOf("\n  cause: ") : -1;
  return cause < 0 ? detail : detail.slice(cause + "\n  cause: ".length).replace(/\n\}$/, "");
}
