import { pino } from "pino";
import { onTestFinished } from "vitest";
import { connect } from "../../src/index.ts";
import { makeMigratedDatabase } from "./database.ts";
import { hasSandbox } from "./programs.ts";
import { temporaryFolder } from "./temporary.ts";

export const KEY = { projectId: "shop", taskId: "42" };

/** One custom check for each gate, for a project without a repository. */
export const CUSTOM_POLICY = {
  qa: [{ name: "tests", type: "custom" }],
  secops: [{ name: "scan", type: "custom" }],
};

export const pass = () => ({ outcome: "passed", findings: [] });
export const fail = (message = "It is wrong.") => ({
  outcome: "failed",
  findings: [{ rule: "wrong", severity: "error", message }],
});

/** The library on a database of its own, closed when the test ends. `logs` gathers what it logged. */
export async function openFleet({ database, ...settings } = {}) {
  database ??= await makeMigratedDatabase();
  const logs = [];
  const home = settings.home ?? temporaryFolder();
  const fleet = await connect({
    databaseUrl: database.url,
    home,
    sandbox: hasSandbox ? "bwrap" : "none",
    retryDelaysSeconds: [0.05, 0.05],
    shutdownGraceSeconds: 0,
    logger: pino({}, { write: (line) => logs.push(JSON.parse(line)) }),
    ...settings,
  });
  onTestFinished(() => fleet.close());
  return { fleet, database, sql: database.sql, home, logs };
}

/** A promise with its `resolve` on it, to hold a check at a known point. */
export function latch() {
  let resolve;
  return Object.assign(new Promise((done) => (resolve = done)), { resolve });
}

export const verdictsOf = (task) =>
  task.verdicts.map(({ round, gate, verdict }) => `${round} ${gate} ${verdict}`);
