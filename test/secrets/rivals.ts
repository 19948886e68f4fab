import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { normalize } from "node:path";

/** Runs a scanner in the folder, and returns the files that its report names. Undefined if it is not installed. */
const rival = (program, argsFor, filesIn) => (folder) => {
  const report = `${folder}.json`;
  const { error, stdout, stderr } = spawnSync(program, argsFor(report), { cwd: folder, encoding: "utf8" });
  if (error?.code === "ENOENT") return undefined;
  try {
    const text = argsFor(report).includes(report) ? readFileSync(report, "utf8") : stdout;
    return new Set(filesIn(JSON.parse(text)).map(normalize));
  } catch (cause) {
    throw new Error(`${program} left no report. ${stderr}`, { cause });
  } finally {
    rmSync(report, { force: true });
  }
};

/** Each has its default rules, and asks no service whether a secret is live. */
export const RIVALS = {
  "detect-secrets": rival(
    "detect-secrets",
    () => ["scan", "--all-files", "--no-verify", "."],
    ({ results }) => Object.keys(results),
  ),
  credsweeper: rival(
    "credsweeper",
    (report) => ["--path", ".", "--save-json", report],
    (found) => found.flatMap((one) => one.line_data_list.map(({ path }) => path)),
  ),
  gitleaks: rival(
    "gitleaks",
    (report) => ["dir", "--report-path", report, "."],
    (found) => found.map((one) => one.File),
  ),
};
