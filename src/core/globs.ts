import { posix } from "node:path";
import picomatch from "picomatch";

// Every glob of a policy is compiled here, so all have one syntax.

/** Where tests keep their inputs. A manifest or a link in there is not the project's own. */
export const FIXTURES = "**/{testdata,fixture,fixtures,__fixtures__}/**";

type Matcher = (path: string) => boolean;

/**
 * Tests paths against a policy's globs, which read like lines of a .gitignore: a name with no slash matches at any
 * depth, a folder matches all that is in it, `!` makes an exception, and the last glob that matches decides.
 */
export function matchesAny(globs: readonly string[]): Matcher {
  return matchList(globs, (glob) => {
    const stem = /\/./.test(glob) ? stemOf(glob) : `**/${stemOf(glob)}`;
    // `src/*` means the files of that folder alone.
    return stem.endsWith("/*") ? [stem] : withContents(stem);
  });
}

/**
 * The same for globs that say where something is, such as what `setup` makes. They start at the root, so that they take
 * in no fixture of the same name, and a folder that they match always counts with all that is in it.
 */
export function matchesFromRoot(globs: readonly string[]): Matcher {
  return matchList(globs, (glob) => withContents(stemOf(glob)));
}

export interface FileGlob {
  matches: Matcher;
  /** The folder that holds every match. */
  folder: string;
  /** The most parts that a match's path can have. */
  maxDepth: number;
}

/** One glob from the root that matches files by their own path, and says where to look for them. */
export function parseFileGlob(glob: string): FileGlob {
  const stem = posix.normalize(glob);
  const parts = stem.split("/");
  const plainParts = parts.findIndex((part) => /[*?[{\\]/.test(part));
  const pattern = compile([stem]);
  return {
    matches: (path) => pattern.test(path),
    folder: parts.slice(0, plainParts).join("/"),
    maxDepth: stem.includes("**") ? Infinity : parts.length,
  };
}

function matchList(globs: readonly string[], formsOf: (glob: string) => string[]): Matcher {
  const rules = globs.map((glob) => {
    const negated = glob.startsWith("!");
    const rest = negated ? glob.slice(1) : glob;
    return { negated, pattern: ["", "."].includes(stemOf(rest)) ? /^/ : compile(formsOf(rest)) };
  });
  // A list that opens with an exception means "everything but".
  const otherwise = rules[0]?.negated ?? false;
  return (path) => {
    const rule = rules.findLast(({ pattern }) => pattern.test(path));
    return rule ? !rule.negated : otherwise;
  };
}

const stemOf = (glob: string) => glob.replace(/^\.?\//, "").replace(/\/$/, "");
const withContents = (stem: string) => [stem, `${stem}/**`];

function compile(forms: string[]): RegExp {
  const sources = forms.map((form) => {
    // Parentheses are common in folder names, as in app/(auth), and picomatch would read them as a group.
    const literal = form.replace(/\\.|[()|]/g, (found) => (found.length === 1 ? `\\${found}` : found));
    return picomatch.makeRe(literal, { dot: true, windows: false, nonegate: true }).source;
  });
  // Without the `s` flag, a line break in a name would escape `**`.
  return new RegExp(sources.join("|"), "s");
}
