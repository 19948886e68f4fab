import * as fc from "fast-check";
import { expect, it } from "vitest";
import { mayHoldCredential } from "../../src/process/environment.ts";
import { BoundedOutput } from "../../src/process/output.ts";

function keep(text, chunkBytes = 65_536) {
  const bytes = Buffer.from(text);
  const output = new BoundedOutput();
  for (let at = 0; at < bytes.length; at += chunkBytes) output.add(bytes.subarray(at, at + chunkBytes));
  return output.text();
}

it("keeps only whole lines and accounts for every byte, however the stream is split", async () => {
  const sizes = [
    fc.integer({ min: 0, max: 3000 }),
    fc.integer({ min: 1, max: 600 }),
    fc.integer({ min: 7, max: 200_000 }),
  ];
  const property = fc.property(...sizes, (width, count, chunkBytes) => {
    const line = `<${"é".repeat(width)}>\n`;
    const kept = keep(line.repeat(count), chunkBytes);
    const [note = "", missing = 0] = /\[… (\d+) bytes left out …\]\n/.exec(kept) ?? [];
    const lines = kept.replace(note, "");
    expect(lines.replaceAll(line, "")).toBe("");
    expect(Buffer.byteLength(lines) + Number(missing)).toBe(Buffer.byteLength(line) * count);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

it("leaves out a line that is too long to keep whole", () => {
  expect(keep(`start\n${"x".repeat(2_000_000)}\nend`)).toBe("start\n[… 2000001 bytes left out …]\nend");
});

it.each([
  ["https://mirror.example/api/npm/npm-remote/", false],
  ["@scope:registry=https://npm.pkg.github.com", false],
  ["http://proxy.example:3128", false],
  ["user:password@proxy.example:3128", true],
  ["https://mirror.example/simple?token=abc", true],
  ["https://mirror.example/aB3dEfGh1jKlMnOp/simple", true],
])("takes %s for a credential: %s", (setting, expected) => {
  expect(mayHoldCredential(setting)).toBe(expected);
});
