import { clip } from "../../core/text.ts";
import { splitPrefix } from "./workspace-prefix.ts";

const MAX_CHARS = 3000;
const MAX_LINE_CHARS = 400;
const LINES_BEFORE = 3;
const LINES_AFTER = 25;
const TAIL_CHARS = 700;

/** Passing tests, progress, and stack frames outside the project. */
const NOISE = [
  /^\s*(ok \d+|[✓✔√] |PASS\b|--- PASS|=== (RUN|PAUSE|CONT)|# Subtest:|duration_ms:|npm (notice|warn))/,
  /^\s*(Compiling|Downloading|Downloaded|Finished) /,
  /^(test .* \.\.\. ok$|ok {2}\t|\S+::\S+ PASSED|\S+\.py [.sx]+ +\[ *\d+%\]$)/,
  /^\s+(at |❯ )?(async |new )?(\S+ (\[as \w+\] )?\(?)?(node:|\S*node_modules\/)\S+:\d+:\d+\)?( \{)?$/,
];
/** The details that TAP prints under a passing test. */
const TAP_PASS = /^( *)ok \d+.*\n\1 {2}---\n(?:\1 {2}\w.*\n){0,5}\1 {2}\.\.\.$/gm;

/** How test runners and compilers open the account of a failure. */
const FAILURE =
  /^\s*(not ok \d|FAIL\b|--- FAIL|[✖✗×●] |\d+\) \S|E {2,}|Traceback |panic: |error(\[\w+\])?: |\w*(Error|Exception)\b.*:)|^_{3,} .* _{3,}$|^---- .* ----$|panicked at |: (fatal )?error\b/;
/** Words that may mean the same, but also turn up in the logs of passing tests. */
const TROUBLE = /\b(error|fail(ed|ure)?|fatal|assert\w*)\b/i;

const says = (pattern: RegExp, line: string) => pattern.test(splitPrefix(line)[1]);

/** Also shortens long lines, and keeps two of a run of equal ones. */
export function withoutNoise(text: string): string {
  return text
    .replace(TAP_PASS, "")
    .split("\n")
    .map((line) => (line.length > MAX_LINE_CHARS ? `${line.slice(0, MAX_LINE_CHARS)}…` : line.trimEnd()))
    .filter((line) => !NOISE.some((pattern) => says(pattern, line)))
    .filter((line, index, lines) => line !== lines[index - 1] || line !== lines[index - 2])
    .join("\n")
    .replaceAll(/\n{3,}/g, "\n\n")
    .trim();
}

/** The part of masked output that tells why a command failed: its first failures and its last lines. */
export function excerpt(output: string): string {
  const text = withoutNoise(output);
  if (text.length <= MAX_CHARS) return text;
  const tailStart = text.indexOf("\n", text.length - TAIL_CHARS) + 1;
  const lines = text.slice(0, tailStart - 1).split("\n");
  const sign = [FAILURE, TROUBLE].find((pattern) => lines.some((line) => says(pattern, line)));
  if (!sign) return clip(text, MAX_CHARS);

  let kept = "";
  let next = 0;
  for (const [index, line] of lines.entries()) {
    if (kept.length > MAX_CHARS - TAIL_CHARS) break;
    if (!says(sign, line)) continue;
    const from = Math.max(next, index - LINES_BEFORE);
    if (from > next) kept += "[…]\n";
    for (next = from; next <= index + LINES_AFTER && next < lines.length; next++) {
      if (kept.length > MAX_CHARS - TAIL_CHARS) break;
      kept += `${lines[next]}\n`;
    }
  }
  return `${kept}${next < lines.length ? "[…]\n" : ""}${text.slice(tailStart)}`;
}

/** Where the account of the first failure starts. Files that are mentioned before it belong to warnings and logs. */
export function fromFirstFailure(text: string): string {
  const lines = text.split("\n");
  const first = lines.findIndex((line) => says(FAILURE, line));
  return [...lines.slice(Math.max(first, 0)), ...lines.slice(0, Math.max(first, 0))].join("\n");
}

const EVIDENCE = /expect|actual|assert|error|want|got\b|panicked|left|right/i;
const NEXT_TEST = /^\s*(?:# Subtest|=== RUN|---- |_{3,} |\d+\) \S|● |FAIL |test \S+ \.\.\. |[✓✔])/;
const FRAME = /^\s*(?:at |❯ |\S+ \(node:|---$|\.\.\.$|(?:duration_ms|type|failureType|stack|code|name):)/;

/** What masked output says about one failed test: of the passages that start with its name, the one that tells most. */
export function around(name: string, output: string): string | undefined {
  const lines = output.split("\n");
  // Other tests' names may begin with this one's.
  const isNamed = (line: string) => line.split(name).some((rest, index) => index > 0 && !/^\w/.test(rest));
  const starts = lines.flatMap((line, index) => (isNamed(line) ? index + 1 : [])).slice(-10);
  const passages = starts.map((start) => {
    const next = lines.slice(start, start + LINES_AFTER);
    const end = next.findIndex((line) => says(NEXT_TEST, line));
    return next
      .slice(0, end < 0 ? undefined : end)
      .filter((line) => line.trim() && !says(FRAME, line))
      .slice(0, 12);
  });
  const weight = (passage: string[]) => passage.filter((line) => EVIDENCE.test(line)).length;
  const [best] = passages.sort((a, b) => weight(b) - weight(a));
  return best && weight(best) > 0 ? withoutNoise(best.join("\n")) : undefined;
}
