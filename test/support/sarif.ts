import { runSarifCheck } from "../../src/checks/sarif/index.ts";
import { sarifCheckSchema } from "../../src/core/policy/scanners.ts";
import { makeCheckContext } from "./check-context.ts";
import { makeRepository } from "./repository.ts";

/** A SARIF log of one run. */
export function sarif(results, run = {}) {
  return JSON.stringify({
    version: "2.1.0",
    runs: [{ tool: { driver: { name: "scan" } }, results, ...run }],
  });
}

/** The same from a scanner of this name. */
export function sarifFrom(name, results, run = {}) {
  return sarif(results, { tool: { driver: { name } }, ...run });
}

export function result(uri, startLine, fields = {}) {
  const locations = [{ physicalLocation: { artifactLocation: { uri }, region: { startLine } } }];
  return { ruleId: "R1", message: { text: "Bad" }, ...(uri && { locations }), ...fields };
}

/** Runs a `sarif` check on a change of `files` to `base`. By default each commit's file `out` is its report. */
export async function scanChange(base, files, fields = {}, options = {}) {
  const repository = makeRepository(base);
  repository.commitOn("work", files);
  return scanBranch(repository, fields, options);
}

/** The same on a repository's branch `work`. */
export async function scanBranch(repository, fields = {}, options = {}) {
  const check = sarifCheckSchema.parse({ type: "sarif", name: "scan", run: "cat out", ...fields });
  return runSarifCheck(check, await makeCheckContext(repository, "work", options));
}
