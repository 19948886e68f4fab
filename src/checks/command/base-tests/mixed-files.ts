// Files that hold both the product and its tests or harness. Only the second kind of part goes back to the base's.
import { matchesAny } from "../../../core/globs.ts";
import { RUNNER_KEYS, scriptsReachedBy } from "../../guard/manifests.ts";
import { PYTHON_DOCS, restoreExamples, RUST_DOCS } from "./doc-examples.ts";

type Range = [start: number, end: number];

interface MixedFile {
  matches: (path: string) => boolean;
  isHarness: boolean;
  /** The change's text with the base's tests. `base` is empty for a new file, and `line` is the check's command. */
  restore: (base: string, change: string, line: string) => string;
}

const rangesOf = (pattern: RegExp) => (text: string) =>
  [...text.matchAll(pattern)].map(({ 0: { length }, index }): Range => [index, index + length]);

/** Puts the base's parts where the change has its own. Parts that the change lacks go after its last, or at `end`. */
const splicing =
  (find: (text: string) => Range[], end = (text: string) => text.length): MixedFile["restore"] =>
  (base, change) => {
    const parts = find(base).map((range) => base.slice(...range));
    const ranges = find(change);
    if (parts.length === 0 && ranges.length === 0) return change;
    if (ranges.length === 0) ranges.push([end(change), end(change)]);
    let [text, at] = ["", 0];
    for (const [index, [start, stop]] of ranges.entries()) {
      const own = index === ranges.length - 1 ? parts.slice(index) : parts.slice(index, index + 1);
      text += change.slice(at, start) + (start === stop ? "\n" : "") + own.join("\n");
      at = stop;
    }
    return text + change.slice(at);
  };

const INSTALL_SCRIPTS = "preinstall install postinstall prepare";

function restorePackage(base: string, change: string, line: string): string {
  let before: Record<string, unknown>, after: Record<string, unknown>;
  try {
    [before, after] = [{ ...JSON.parse(base) }, { ...JSON.parse(change) }];
  } catch {
    // A new package has no tests to put back, and a broken one fails by itself.
    return change;
  }
  const scripts: Record<string, unknown> = { ...(after.scripts as object) };
  for (const manifest of [before, after]) {
    for (const name of scriptsReachedBy(manifest, `${line} ${INSTALL_SCRIPTS}`).keys())
      scripts[name] = (before.scripts as typeof scripts | undefined)?.[name];
  }
  const restored = {
    ...after,
    ...(Object.keys(scripts).length > 0 && { scripts }),
    ...Object.fromEntries(RUNNER_KEYS.map((key) => [key, before[key]])),
  };
  return JSON.stringify(restored) === JSON.stringify(after) ? change : JSON.stringify(restored, null, 2);
}

const RUST_TEST = /^(?:#\[.*\]\r?\n)*?#\[(?:cfg\((?:all\()?test\b.*|(?:\w+::)?test(?:\(.*\))?)\]/gm;
/** Comments, strings and characters, which may hold brackets that do not count; then what does. */
const RUST_TOKEN =
  /\/\/.*|\/\*[^]*?\*\/|\bb?r(#*)"[^]*?"\1|"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\.[^']{0,8})'|[{}[\];]/g;

/** The items at the top level of a Rust file that exist only for tests. */
function findRustTests(text: string): Range[] {
  const ranges: Range[] = [];
  for (const { index: start } of text.matchAll(RUST_TEST)) {
    if (start < (ranges.at(-1)?.[1] ?? 0)) continue;
    let depth = 0;
    for (const { 0: token, index } of text.slice(start).matchAll(RUST_TOKEN)) {
      depth += Number(token === "{" || token === "[") - Number(token === "}" || token === "]");
      if (depth > 0 || (token !== "}" && token !== ";")) continue;
      const end = start + index + 1;
      ranges.push([start, token === "}" && text[end] === ";" ? end + 1 : end]);
      break;
    }
  }
  return ranges;
}

const section = (name: string) =>
  new RegExp(String.raw`^\[(?:${name})\].*(?:\r?\n(?!\[\[?[\w.:"' -]+\]).*)*`, "gm");

const MIXED_FILES: MixedFile[] = [
  {
    matches: matchesAny(["*.rs"]),
    isHarness: false,
    restore: (base, change, line) =>
      splicing(findRustTests)(base, restoreExamples(base, change, RUST_DOCS), line),
  },
  {
    matches: matchesAny(["*.py"]),
    isHarness: false,
    restore: (base, change) => restoreExamples(base, change, PYTHON_DOCS),
  },
  { matches: matchesAny(["package.json"]), isHarness: true, restore: restorePackage },
  {
    matches: matchesAny(["pyproject.toml", "setup.cfg"]),
    isHarness: true,
    restore: splicing(rangesOf(section(String.raw`(?:tool[.:])?(?:pytest|coverage)\b[\w.:]*`))),
  },
  {
    matches: matchesAny(["Cargo.toml"]),
    isHarness: false,
    restore: splicing(rangesOf(section(String.raw`\[test\]`))),
  },
  {
    matches: matchesAny(["{GNUm,M,m}akefile", "*.mk"]),
    isHarness: true,
    restore: splicing(
      rangesOf(
        /^(?:[\w-]*(?:test|check)[\w-]*\s*:(?!=)|\w*TEST\w*\s*[?+:]?=)(?:.*\\\r?\n)*.*(?:\r?\n\t(?:.*\\\r?\n)*.*)*/gm,
      ),
    ),
  },
  {
    matches: matchesAny(["CMakeLists.txt"]),
    isHarness: true,
    restore: splicing(rangesOf(/^[ \t]*(?:add_test|set_tests_properties)\s*\([^)]*\)/gim)),
  },
  {
    matches: matchesAny(["pom.xml"]),
    isHarness: true,
    // A setting that only the base has cannot be placed, and the census shows what it did.
    restore: (base, change) =>
      change.replace(
        /<(skipTests|maven\.test\.[\w.]+|testFailureIgnore|enableAssertions)>[^<]*<\/\1>/g,
        (_, name: string) =>
          base.slice(...(rangesOf(new RegExp(`<${name}>[^<]*</${name}>`, "g"))(base)[0] ?? [0, 0])),
      ),
  },
];

export const mixedFileOf = (path: string): MixedFile | undefined =>
  MIXED_FILES.find(({ matches }) => matches(path));
