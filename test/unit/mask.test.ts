import * as fc from "fast-check";
import { expect, it } from "vitest";
import { createMask, maskOf } from "../../src/checks/mask.ts";
import { noise } from "../support/secrets.ts";

it("hides values of eight characters or more", async () => {
  const mask = await createMask(null, ["seven77", "a.*b(c$&"]);
  expect(mask("seven77 a.*b(c$& aab")).toBe("seven77 [masked] aab");
});

it("hides a value in JSON, in a URL, in base64 and line by line", async () => {
  const value = `${noise(20, 1)}"&\n${noise(20, 2)}`;
  const mask = await createMask(null, [value]);
  expect(mask(JSON.stringify(value))).toBe('"[masked]"');
  expect(mask(encodeURIComponent(value))).toBe("[masked]");
  expect(mask(value.replace(/^/gm, "> "))).toBe("> [masked]\n> [masked]");
  for (const user of ["a:", "ab:", "abc:"])
    expect(mask(btoa(user + value))).toMatch(/^.{4,8}\[masked\].{0,4}$/);
});

it("hides every character of overlapping values, and nothing else", async () => {
  const word = (minLength, maxLength) =>
    fc.string({ unit: fc.constantFrom("x", "x", "x", "y"), minLength, maxLength });
  const property = fc.property(fc.array(word(8, 10)), word(20, 60), (values, text) => {
    const covered = (at) =>
      values.some((value) =>
        text.slice(Math.max(0, at - value.length + 1), at + value.length).includes(value),
      );
    const visible = text.split("").filter((_, at) => !covered(at));
    expect(maskOf(values)(text).replaceAll("[masked]", "")).toBe(visible.join(""));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
