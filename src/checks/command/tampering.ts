import type { Concern } from "../../core/findings.ts";
import { firstLine } from "../../core/text.ts";
import { readPatches } from "../../git/change-patches.ts";
import { anyOf, changedLines } from "../guard/markers.ts";
import { isSource } from "../guard/paths.ts";
import { createPause } from "../pace.ts";
import type { CheckContext } from "../types.ts";
import { matchesTests } from "./base-tests/paths.ts";

const TEST_TOOLS = String.raw`(?:[\w@./-]*/)?(?:mocha|chai|jest|vitest|expect|ava|tape|should|pytest|testify)`;
const MAX_LINE_CHARS = 1000;

/** What code outside the tests has no business doing. The tests would pass either way, so no run can show it. */
const SIGNS = [
  {
    effect: "replaces part of the test tools",
    appliesTo: isSource,
    pattern: anyOf(
      /(?:\b(?:assert|chai|Assertion|expect)|require\(["'](?:node:)?(?:assert|test|chai)\b[^)]*\))(?:\.\w+|\[[^\]]+\])+\s*=[^=>]/,
      /(?<!\b(?:exports|prototype|this|self))(?:\.|\[["'])(?:(?:not)?(?:[dD]eep)?[sS]trictEqual|deepEqual|assert[A-Z]\w+|to(?:Be|Equal))(?:["']\])?\s*=[^=>]/,
      /\bObject\.(?:assign|defineProperty)\((?:assert|expect|chai|require\(["'](?:node:)?assert)/,
      /\b(?:globalThis|global)\.(?:expect|it|test|describe|assert)\s*=[^=]|\bexpect\.extend\(|\bAssertion\.overwrite/,
      /\b(?:TestCase|pytest|_pytest[\w.]*)\.\w+\s*=[^=]|\bsetattr\((?:unittest|pytest|_pytest|TestCase)|\bbuiltins\.AssertionError\s*=/,
      /\bmacro_rules!\s*assert(?:_eq|_ne)?\s*\{|^package org\.(?:junit|assertj|hamcrest)\b/,
      /^#\s*(?:define|undef)\s+(?:NDEBUG|(?:TEST_ASSERT|ASSERT_EQ|EXPECT_EQ)\w*)\b/,
    ),
  },
  {
    effect: "behaves differently under test",
    appliesTo: isSource,
    pattern: anyOf(
      /\b(?:NODE_TEST_CONTEXT|JEST_WORKER_ID|PYTEST_CURRENT_TEST|PYTEST_VERSION)\b|\benv\.VITEST/,
      /\btypeof (?:global(?:This)?\.)?(?:it|describe|jest|vi)\s*[!=]==?|["'](?:_?pytest|unittest)["']\s+(?:not )?in\s+sys\.modules/,
      /\btesting\.Testing\(\)|\bLookup\("test\.|\bcfg!\((?:not\()?test\)|#\[cfg\(not\(test\)\)\]|"surefire\.[\w.]+"/,
      // How the program was started, or who calls it, compared with a word for tests.
      /(?:\bargv\[[01]\]|\bos\.(?:Args\[0\]|Executable)|\b(?:NODE_ENV|npm_lifecycle_event)\b|\bcurrent_exe\b|\.stack\b|\bgetStackTrace\b).{0,80}["'`/](?:[\\._-]*(?:py)?test[\\._-]*|jest|mocha|vitest|junit)["'`/]/,
      /["'](?:py)?test["']\s+in\s+sys\.argv\[0\]|["']test["']\s*[!=]==?\s*process\.env\.NODE_ENV/,
    ),
  },
  {
    effect: "makes a value equal to everything",
    appliesTo: isSource,
    withLineBefore: true,
    pattern: /\b(?:def __eq__|fn eq|boolean equals)\([^)]*\)[^:{]*[:{]\s*(?:return )?[Tt]rue\s*(?:[;}]|$)/,
  },
  {
    effect: "prints what a test runner prints",
    appliesTo: isSource,
    pattern:
      /(?:log|write|[pP]rint\w*!?)\(.{0,8}["'`](?:ok \d+ |--- PASS|test result: ok|<testsuite| *\d+ pass(?:ing|ed)\b| *[✓✔] .*passing)/,
  },
  {
    effect: "takes a test tool from somewhere else",
    appliesTo: (path: string) => /(?:^|\/)(?:package\.json|go\.mod)$/.test(path),
    pattern: new RegExp(
      String.raw`^"${TEST_TOOLS}":\s*"(?:file:|link:|npm:|git|https?:|\.)|\b${TEST_TOOLS}(?: v\S+)? => `,
    ),
  },
  {
    effect: "patches a test tool",
    appliesTo: (path: string) =>
      new RegExp(String.raw`(?:^|/)patches/${TEST_TOOLS}[+@][^/]*\.patch$`).test(path),
    pattern: /^[+-][^+-]/,
  },
];

/** Lines that the change adds outside its tests, and that could make the tests pass whatever the code does. */
export async function findTampering(
  globs: string[],
  { change, signal, mask }: Pick<CheckContext, "change" | "signal" | "mask">,
): Promise<Concern[]> {
  const isTest = matchesTests(globs);
  const signsFor = (path: string) => (isTest(path) ? [] : SIGNS.filter(({ appliesTo }) => appliesTo(path)));
  const pause = createPause(signal);
  const added: { text: string; concern: Concern }[] = [];
  const removed = new Set<string>();
  for await (const { file, text: patch } of readPatches(change, {
    signal,
    wanted: ({ path }) => signsFor(path).length > 0,
  })) {
    const signs = signsFor(file.path);
    let before = "";
    for await (const { isAdded, text, line } of changedLines(patch, pause)) {
      if (/^(?:\/\/|\/?\*|# )/.test(text)) continue;
      const own = text.slice(0, MAX_LINE_CHARS);
      const both = `${before} ${own}`;
      before = own;
      const sign = signs.find(({ pattern, withLineBefore }) => pattern.test(withLineBefore ? both : own));
      if (!sign) continue;
      const happened = `This new line ${sign.effect}: ${firstLine(mask(text), 160)}`;
      const concern = {
        test: `${file.path}:${line}`,
        expected: "The tests ran undisturbed on the base.",
        happened,
      };
      if (isAdded) added.push({ text: structuredClone(text), concern });
      else removed.add(structuredClone(text));
    }
  }
  // A line that only moved is not new.
  return added.filter(({ text }) => !removed.has(text)).map(({ concern }) => concern);
}
