import type { Finding } from "../../core/findings.ts";
import { firstLine, plural } from "../../core/text.ts";
import { isTest } from "./paths.ts";

export const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"));

const MARKERS = [
  {
    rule: "test-skipped",
    effect: "skips a test, or lets it fail",
    anywhere: anyOf(
      /\b(?:it|test|describe|suite)(?:\.\w{1,12})?\.(?:skip|skipIf|runIf|todo|fails|failing|fixme)\b/,
      /\bpytest\.(?:skip|xfail|importorskip)\(|\bmark\.(?:skip|skipif|xfail)\b/,
      /\bunittest\.(?:skip|expectedFailure|SkipTest)|\.skipTest\(/,
      /#\[(?:cfg_attr\(.{1,80},\s?)?ignore\b/,
    ),
    inTests: anyOf(
      /(?<![\w.])x(?:it|test|describe)\(|\b(?:t|this|ctx|context)\.(?:skip|todo)\(|[{,]\s?(?:skip|todo): ?(?:true|["'])/,
      /@(?:skip|skipIf|skipUnless|expectedFailure)\b|\b__test__ ?= ?False/,
      /\.Skip(?:f|Now)?\(|^\/\/(?:go:build| \+build) /,
    ),
  },
  {
    rule: "test-focused",
    effect: "runs only some of the tests",
    anywhere: /\b(?:it|test|describe|suite)(?:\.\w{1,12})?\.only\b/,
    inTests: /(?<![\w.])f(?:it|describe)\(["'`]|[{,]\s?only: ?true/,
  },
  {
    rule: "suppression-added",
    effect: "silences a scanner, a linter or a coverage check",
    anywhere: anyOf(
      /(?:#|\/\/|\/\*) ?(?:noqa|NOQA|nosec|nosem|nosemgrep|nolint|NOLINT|NOSONAR)\b/,
      /\b(?:eslint|oxlint|secretlint)-disable|\bbiome-ignore|@ts-(?:ignore|nocheck|expect-error)/,
      /\b(?:ruff|flake8): ?noqa|\b(?:type|pyright|mypy): ?ignore|\b(?:pylint|ruff): ?(?:disable|skip-file)/,
      /\bgitleaks:allow|\b(?:trivy|tfsec|lint):(?:file-)?ignore|\bcheckov:skip|\b(?:shellcheck disable|hadolint ignore)=/,
      /\bpragma: (?:no cover|allowlist secret)|\b(?:istanbul|c8|v8) ignore|\b(?:codeql|lgtm) ?\[\w{1,12}\//,
      /#!?\[(?:allow|expect)\(/,
    ),
  },
];

const TEST_CASE = anyOf(
  /^(?:x?it|x?test)(?:\.\w{1,12}){0,2}[(`]/,
  /^(?:async )?def test|^func (?:Test|Fuzz)|^#\[(?:\w{1,12}::)?(?:test|rstest)\b/,
);

export interface Edit {
  path: string;
  added: { text: string; line: number }[];
  removed: string[];
  /** How many more test cases the file had before. */
  testsLost: number;
}

/** The lines of a diff that hold a marker. */
export async function readEdit(path: string, patch: string, pause: () => Promise<void>): Promise<Edit> {
  const edit: Edit = { path, added: [], removed: [], testsLost: 0 };
  const inTests = isTest(path);
  // Rust keeps unit tests beside the code.
  const holdsTests = inTests || path.endsWith(".rs");
  for await (const { isAdded, text, line } of changedLines(patch, pause)) {
    if (holdsTests && TEST_CASE.test(text)) edit.testsLost += isAdded ? -1 : 1;
    if (markersIn(text, inTests).length === 0) continue;
    // The line is copied, because a slice of the diff would keep the whole diff in memory.
    if (isAdded) edit.added.push({ text: structuredClone(text), line });
    else edit.removed.push(structuredClone(text));
  }
  return edit;
}

/** The lines that a diff adds and removes, trimmed, with their place in the new file. */
export async function* changedLines(patch: string, pause: () => Promise<void>) {
  let line = 0;
  let seen = 0;
  for (const [whole] of patch.matchAll(/[^\n]+/g)) {
    if (++seen % 2000 === 0) await pause();
    const [sign] = whole;
    if (sign === "@") line = Math.max(1, Number(/\+(\d+)/.exec(whole)?.[1]));
    else if (sign === "d") line = 0;
    else if (line > 0 && sign === " ") line++;
    if (line === 0 || (sign !== "+" && sign !== "-")) continue;
    yield { isAdded: sign === "+", text: whole.slice(1).trim(), line };
    if (sign === "+") line++;
  }
}

function markersIn(text: string, inTests: boolean) {
  return MARKERS.filter((marker) => marker.anywhere.test(text) || (inTests && marker.inTests?.test(text)));
}

/** Returns a function that says whether an added line is one of these removed ones. Each answers for one added line. */
export function createMoveTracker(removedLines: string[]): (text: string) => boolean {
  const removed = new Map<string, number>();
  for (const text of removedLines) removed.set(text, (removed.get(text) ?? 0) + 1);
  return (text) => {
    const left = removed.get(text) ?? 0;
    if (left > 0) removed.set(text, left - 1);
    return left > 0;
  };
}

/** One warning for each kind of marker in a file. A marked line that was only moved or indented is not new. */
export function findNewMarkers(edits: Edit[], mask: (text: string) => string): Finding[] {
  const wasMoved = createMoveTracker(edits.flatMap((edit) => edit.removed));
  return edits.flatMap(({ path, added }) => {
    const inTests = added.length > 0 && isTest(path);
    const fresh = added.filter(({ text }) => !wasMoved(text));
    return MARKERS.flatMap((marker): Finding[] => {
      const [first, ...others] = fresh.filter(({ text }) => markersIn(text, inTests).includes(marker));
      if (!first) return [];
      const lines = others.slice(0, 10).map(({ line }) => line);
      const more =
        others.length > 0 ? ` (and ${plural(others.length, "more line")}: ${lines.join(", ")})` : "";
      const message = `A new marker ${marker.effect}: ${firstLine(mask(first.text), 120)}${more}`;
      return [{ rule: marker.rule, severity: "warning", message, path, line: first.line }];
    });
  });
}
