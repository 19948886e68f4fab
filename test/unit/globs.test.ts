import { expect, it } from "vitest";
import { matchesAny, matchesFromRoot, parseFileGlob } from "../../src/core/globs.ts";

it.each([
  [["**/*.py"], ["a.py", "src/.hidden/a.py", "line\nbreak/a\n.py", "\n/\n.py", "back\\slash.py"], ["a.pyc"]],
  [["*.py"], ["a.py", "src/a.py"], ["a.js"]],
  [[".github/**"], [".github/workflows/ci.yml", ".github/a\nb"], ["docs/.github/a", ".githubs/a"]],
  [["docs"], ["docs/a.md", "web/docs/a/b.md"], ["docs.md"]],
  [["docs/"], ["docs/a.md"], ["mydocs/a.md"]],
  [["src/*"], ["src/a.ts"], ["src/a/b.ts"]],
  [
    ["/Makefile", "./src/db"],
    ["Makefile", "src/db/a.ts"],
    ["lib/Makefile", "lib/src/db/a.ts"],
  ],
  [["*.{js,ts}"], ["a/b.js", "b.ts"], ["b.py"]],
  [["app/(auth)/[id]/**"], ["app/(auth)/[id]/page.tsx"], ["app/auth/[id]/page.tsx"]],
  [
    ["c++/**", "a+(b).txt"],
    ["c++/a.cc", "a+(b).txt"],
    ["c/a.cc", "ab.txt"],
  ],
  [["src/**", "!*.md"], ["src/a.ts"], ["src/a.md", "other.ts"]],
  [["!docs/**"], ["src/a.ts"], ["docs/a.md"]],
  [["."], ["a", "b/c"], []],
  [[], [], ["a"]],
])("%j", (globs, matched, unmatched) => {
  expect([...matched, ...unmatched].filter(matchesAny(globs))).toEqual(matched);
});

it.each([
  [
    ["package.json", "node_modules"],
    ["package.json", "node_modules/a/b.js"],
    ["fixtures/package.json", "a/node_modules"],
  ],
  [["/vendor/", "**/*.psd"], ["vendor/lib", "a.psd", "art/a.psd"], ["lib/vendor"]],
  [["requirements/*"], ["requirements/a.txt", "requirements/dev/a.txt"], ["requirements.txt"]],
  [
    ["app/(web)/lock", "*.{json,yaml}"],
    ["app/(web)/lock", "a.yaml"],
    ["app/web/lock", "a/b.json"],
  ],
  [["config", "!config/*.md"], ["config/a.toml"], ["config/a.md", "other"]],
])("from the root: %j", (globs, matched, unmatched) => {
  expect([...matched, ...unmatched].filter(matchesFromRoot(globs))).toEqual(matched);
});

it.each([
  ["report.xml", "", 1, ["report.xml"], ["fixtures/report.xml", "report.xml/a"]],
  ["./out/(unit)/*.xml", "out/(unit)", 3, ["out/(unit)/a.xml"], ["out/unit/a.xml", "out/(unit)/a/b.xml"]],
  ["{web,api/out}/*.xml", "", 3, ["web/a.xml", "api/out/a.xml"], ["api/a.xml"]],
  ["build/**/junit*", "build", Infinity, ["build/a/junit.xml"], ["build/junit-tools/index.js"]],
])("files: %s", (glob, folder, maxDepth, matched, unmatched) => {
  const parsed = parseFileGlob(glob);
  expect(parsed).toMatchObject({ folder, maxDepth });
  expect([...matched, ...unmatched].filter(parsed.matches)).toEqual(matched);
});
