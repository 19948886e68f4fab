import { setImmediate as yieldToLoop } from "node:timers/promises";
import sax from "sax";
import { messageOf } from "../../core/errors.ts";
import type { TestStatus } from "./census/tally.ts";

const CHUNK_CHARS = 64 * 1024;
const MAX_DEPTH = 100;

// pytest puts a whole assertion in one attribute, which can be past the default of 64 KiB.
Object.assign(sax, { MAX_BUFFER_LENGTH: 2 ** 20 });

type Attributes = Record<string, string | undefined>;

export interface TestCase {
  test: Attributes;
  /** The suites around the test, outermost first. */
  suites: Attributes[];
  status: TestStatus;
  problems: Problem[];
  /** Failures of earlier tries, which the runner itself made up for. */
  retried: Problem[];
}

interface Problem {
  message: string;
  detail: string;
}

export class InvalidReport extends Error {
  override readonly name = "InvalidReport";
}

interface Scope extends Omit<TestCase, "status"> {
  isCase: boolean;
  isSkipped: boolean;
  isTodo: boolean;
  /** Whether a test in it failed or was skipped. */
  hasExplanation: boolean;
}

const PROBLEM = /^(?:failure|error)$/;
/** Surefire's and cargo-nextest's account of a try that failed before one that passed. */
const RETRIED = /^flaky(?:Failure|Error)$/;
/** XML allows no control character, not even by reference, but runners copy colour codes from their tests' output. */
const CONTROL_REFERENCE = /&#(?:x0{0,6}1?[\da-f]|0{0,6}(?:[12]?\d|3[01]));/gi;

function withoutControls(xml: string): string {
  return xml.replace(CONTROL_REFERENCE, (reference) => {
    const code = Number(reference.slice(2, -1).replace(/^x/i, "0x"));
    return "\t\n\r".includes(String.fromCodePoint(code)) ? reference : String.fromCodePoint(code);
  });
}

/** Hands over each test of a JUnit report. It reads in chunks, so that a large report does not hold up heartbeats. */
export async function parseReport(text: string, onTest: (test: TestCase) => void): Promise<void> {
  const xml = withoutControls(text);
  const parser = sax.parser(true);
  const scopes: Scope[] = [];
  let problem: Problem | undefined;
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
        retried: [],
        hasExplanation: false,
      });
    } else if (scope && name === "skipped") {
      scope.isSkipped = true;
      scope.isTodo = test.type === "todo";
    } else if (scope && (PROBLEM.test(name) || RETRIED.test(name))) {
      problem = { message: compact(test.message ?? ""), detail: "" };
      (PROBLEM.test(name) ? scope.problems : scope.retried).push(problem);
    }
  };
  parser.ontext = parser.oncdata = (text) => {
    if (problem) problem.detail += compact(text);
  };
  parser.onclosetag = (name) => {
    depth--;
    if (PROBLEM.test(name) || RETRIED.test(name)) problem = undefined;
    const scope = /^test(case|suites?)$/.test(name) && scopes.pop();
    const status = scope && statusOf(scope);
    if (!scope || !status) return;
    if (status !== "passed") for (const outer of scopes) outer.hasExplanation = true;
    onTest({ ...scope, status });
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

/** A suite has a status only if it failed by itself. */
function statusOf({
  test,
  problems,
  isCase,
  isSkipped,
  isTodo,
  hasExplanation,
}: Scope): TestStatus | undefined {
  // node:test counts a failing `todo` test, which it also marks as skipped, among its suite's failures.
  const isUnexplained = !isCase && !hasExplanation && problems.length === 0;
  if (isUnexplained && (Number(test.failures) > 0 || Number(test.errors) > 0))
    problems.push({
      message: "The report counts failures in this suite but names no failed test.",
      detail: "",
    });
  if (problems.length > 0 && !isTodo) return "failed";
  if (isCase) return isSkipped ? "skipped" : "passed";
  return undefined;
}
