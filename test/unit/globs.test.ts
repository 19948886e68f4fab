import { expect, it } from "vitest";
import { matchesAny } from "../../src/core/globs.ts";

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
