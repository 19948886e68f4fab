import { hash } from "node:crypto";

const VARIABLE = new RegExp(
  [
    // Temporary folders, and places in a file.
    /\/(?:tmp|gatefleet)\/\S*|(?<=\.\w{1,5})(?::\d+){1,2}|\bline \d+/,
    // Dates, times of day and durations.
    /\d{4}-\d\d-\d\d[\dT:._-]*Z?|\b\d\d?:\d\d(?::\d\d)?(?:\.\d+)?|\b\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|seconds?|m|min)\b|duration_ms:? [\d.]+/,
    // Addresses, hashes, process ids, ports and seeds.
    /\b0x[\da-f]+|\b(?=[a-f-]{0,40}\d)[\da-f-]{7,}\b|\b(?:pid|port|seed|node|goroutine|localhost|127\.0\.0\.1)[ :=]{0,2}\d+|(?<=' )\(\d+\)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gi",
);

/** The same for two runs that printed the same lines, in any order, but for paths, times and ids. */
export function digestOutput(output: string): string {
  const lines = output.split("\n").map((line) =>
    line
      .slice(0, 2000)
      .replace(VARIABLE, "")
      .replace(/[\s=]+/g, " "),
  );
  return hash("sha256", lines.sort().join("\n"));
}
