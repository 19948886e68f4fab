import { createTwoFilesPatch } from "diff";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { parseDiffLines } from "../../src/core/diff-lines.ts";

const file = fc.array(
  fc.constantFrom("a", "b", "", "-- a", "++ b", "@@ -1 +1 @@", "diff --git a b", "old mode 1", "\\"),
  { maxLength: 40 },
);
const textOf = (lines) => lines.map((line) => `${line}\n`).join("");

it("gives each line its number in both files, whatever the lines look like", async () => {
  const property = fc.property(file, file, (old, fresh) => {
    const lines = parseDiffLines(createTwoFilesPatch("a", "b", textOf(old), textOf(fresh)).slice(0, -1));
    for (const { before, after, text } of lines.filter(({ kind }) => kind !== "note"))
      expect([before ? old[before - 1] : text, after ? fresh[after - 1] : text]).toEqual([text, text]);
    const count = (wanted) => lines.filter(({ kind }) => kind === wanted).length;
    expect(count("added") - count("removed")).toBe(fresh.length - old.length);
  });
  await fc.assert(property, { seed: 5, numRuns: 300 });
});
