import picomatch from "picomatch";

/**
 * Tests paths against a policy's globs, which read like lines of a .gitignore: a name with no slash matches at any
 * depth, a folder matches all that is in it, `!` makes an exception, and the last glob that matches decides.
 */
export function matchesAny(globs: readonly string[]): (path: string) => boolean {
  const rules = globs.map((glob) => {
    const negated = glob.startsWith("!");
    return { negated, pattern: compile(negated ? glob.slice(1) : glob) };
  });
  // A list that opens with an exception means "everything but".
  const otherwise = rules[0]?.negated ?? false;
  return (path) => {
    const rule = rules.findLast(({ pattern }) => pattern.test(path));
    return rule ? !rule.negated : otherwise;
  };
}

function compile(glob: string): RegExp {
  // Parentheses are common in folder names, as in app/(auth), and picomatch would read them as a group.
  const literal = glob.replace(/\\.|[()|]/g, (found) => (found.length === 1 ? `\\${found}` : found));
  const anchored = /\/./.test(literal);
  const name = literal.replace(/^\.?\//, "").replace(/\/$/, "");
  if (name === "" || name === ".") return /^/;
  const stem = anchored ? name : `**/${name}`;
  // `src/*` means the files of that folder alone. Without the `s` flag, a line break in a name would escape `**`.
  const forms = stem.endsWith("/*") ? [stem] : [stem, `${stem}/**`];
  const sources = forms.map((form) => picomatch.makeRe(form, { dot: true, windows: false }).source);
  return new RegExp(sources.join("|"), "s");
}
