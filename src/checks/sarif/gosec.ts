import { posix } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { matchesAny } from "../../core/globs.ts";
import type { Notice } from "./notices.ts";

const CHECKED_FILE = /^\[gosec\] \S+ \S+ Checking file: (.+)$/gm;
const BUILD_ERROR = /^Golang errors in file: \[(.*)\]:\n\s*> (.*)/gm;
/** The compiler's own errors are listed under an empty name, each with its file in front. */
const COMPILER_ERROR = /^([^\s[>][^\n:]*\.go):\d+(?::\d+)?: (.*)/gm;

/** Go leaves tests and their data out of a program, and the root's `vendor` holds other people's code. */
const isOwnSource = matchesAny(["*.go", "!*_test.go", "!testdata", "!/vendor"]);

/**
 * gosec's SARIF says nothing of the packages that did not build or the files that it passed over, so these are read
 * from its log and its text report. Returns undefined unless `printed` holds both.
 */
export function readGosecLog(printed: string, root: string, changed: string[]): Notice[] | undefined {
  const stdout = stripVTControlCharacters(printed);
  if (!/^\[gosec\] /m.test(stdout) || !/^Summary:$/m.test(stdout)) return undefined;
  const inTree = (path: string) => posix.relative(root, posix.resolve(root, path)) || ".";
  const checked = new Set([...stdout.matchAll(CHECKED_FILE)].map(([, path = ""]) => inTree(path)));

  const notices: Notice[] = [];
  /** By folder. Most rules need a package's types, so one error affects all its files. */
  const failures = new Map<string, string>();
  for (const [, place, reason] of [...stdout.matchAll(BUILD_ERROR), ...stdout.matchAll(COMPILER_ERROR)]) {
    if (!place || place === "-") continue;
    const path = inTree(place);
    const message = `Its package does not build: ${reason}`;
    failures.set(path.endsWith(".go") ? posix.dirname(path) : path, message);
    notices.push({ paths: [path], message });
  }

  const passedOver = "gosec passed over it, for a build constraint, for cgo, or for its folder's name.";
  for (const path of changed.filter(isOwnSource)) {
    const message = failures.get(posix.dirname(path)) ?? (checked.has(path) ? undefined : passedOver);
    if (message) notices.push({ paths: [path], message });
  }
  return notices;
}
