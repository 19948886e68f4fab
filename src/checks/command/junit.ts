import { setImmediate as yieldToLoop } from "node:timers/promises";
import sax from "sax";
import { messageOf } from "../../core/errors.ts";

const CHUNK_CHARS = 64 * 1024;
const MAX_DEPTH = 100;
export const MAX_FAILURES = 100;

// pytest puts a whole assertion in one attribute, which can be past the default of 64 KiB.
Object.assign(sax, { MAX_BUFFER_LENGTH: 2 ** 20 });

type Attributes = Record<string, string | undefined>;

export interface TestFailure {
  test: Attributes;
  /** The suites around the test, outermost first. */
  suites: Attributes[];
  problems: { message: string; detail: string }[];
}

export interface TestTally {
  ran: number;
  skipped: number;
  failed: number;
  /** The first MAX_FAILURES of them. */
  failures: TestFailure[];
}

export class InvalidReport extends Error {
  override readonly name = "InvalidReport";
}

interface Scope extends TestFailure {
  isCase: boolean;
  isSkipped: boolean;
  isTodo: boolean;
  /** The tally when the element opened. */
  before: Pick<TestTally, "failed" | "skipped">;
}

/** Adds a JUnit report to the tally. It reads in chunks, so that a large report does not hold up heartbeats. */
export async function tallyReport(xml: string, tally: TestTally): Promise<void> {
  const parser = sax.parser(true);
  const scopes: Scope[] = [];
  let problem: TestFailure["problems"][number] | undefined;
  let hasRoot = false;
  let depth = 0;

  parser.onerror = (error) => {
    throw error;
  };
  parser.onopentag = ({ name, attributes }) => {
    if (++depth > MAX_DEPTH) throw new Error("its elements are nested too deeply");
    const test = attributes as Attributes;
    const scope = scopes.at(-1);
    const isSuite = name === "testsuites" || name === "testsuite";
    if (!scope && !isSuite) throw new Error("its root is neither <testsuites> nor <testsuite>");
    hasRoot = true;
    if (isSuite || name === "testcase") {
      scopes.push({
        test,
        suites: scopes.map((outer) => outer.test),
        problems: [],
        isCase: !isSuite,
        isSkipped: /^(notrun|disabled|skipped)$/.test(test.status ?? ""),
        isTodo: false,
        before: { failed: tally.failed, skipped: tally.skipped },
      });
    } else if (scope && name === "skipped") {
      scope.isSkipped = true;
      scope.isTodo = test.type === "todo";
    } else if (scope && (name === "failure" || name === "error")) {
      problem = { message: compact(test.message ?? ""), detail: "" };
      scope.problems.push(problem);
    }
  };
  parser.ontext = parser.oncdata = (text) => {
    if (problem) problem.detail += compact(text);
  };
  parser.onclosetag = (name) => {
    depth--;
    if (name === "failure" || name === "error") problem = undefined;
    const scope = /^test(case|suites?)$/.test(name) && scopes.pop();
    if (scope) count(scope, tally);
  };

  try {
    for (let start = 0; start < xml.length; start += CHUNK_CHARS) {
      parser.write(xml.slice(start, start + CHUNK_CHARS));
      await yieldToLoop();
    }
    parser.close();
  } catch (error) {
    // sax's further lines, and what follows a colon, quote pieces of the report, which may be pieces of a secret.
    throw new InvalidReport(`line ${parser.line + 1}: ${messageOf(error).split(/[\n:]/, 1)[0]}`);
  }
  if (!hasRoot) throw new InvalidReport("it is empty");
}

/** sax builds strings a character at a time, and V8 keeps every piece until the string is copied. */
const compact = structuredClone;

function count(scope: Scope, tally: TestTally): void {
  const { test, problems, isCase, before } = scope;
  // node:test counts a failing `todo` test, which it also marks as skipped, among its suite's failures.
  const isUnexplained = !isCase && tally.failed === before.failed && tally.skipped === before.skipped;
  if (isUnexplained && problems.length === 0 && (Number(test.failures) > 0 || Number(test.errors) > 0)) {
    problems.push({
      message: "The report counts failures in this suite but names no failed test.",
      detail: "",
    });
  }
  if (problems.length > 0 && !scope.isTodo) {
    tally.ran++;
    if (++tally.failed <= MAX_FAILURES)
      tally.failures.push(compact({ test, suites: scope.suites, problems }));
  } else if (isCase && scope.isSkipped) tally.skipped++;
  else if (isCase) tally.ran++;
}
