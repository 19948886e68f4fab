import { Fault } from "../core/errors.ts";
import type { RunnableCheck } from "../core/gate-plan.ts";
import { type TimeLimit, WIND_DOWN_MS } from "./scope.ts";

/** For making checkouts and reading reports. */
const SLACK_SECONDS = 120;
/** A run may wait for `setup` on the change, on the base, and on the change with the base's tests. */
const SETUP_RUNS = 3;

/** The limit of one check run. Commands and reviewers keep their own time-outs, and for them this is a backstop. */
export function timeLimitOf(check: RunnableCheck, setupSeconds = 0): TimeLimit {
  // A command runs once more for each retry, and a scanner once more on the base.
  const runs = check.type === "command" ? check.retries + 1 : check.type === "sarif" ? 2 : 1;
  const needsSetup = check.type === "command" || check.type === "sarif" || check.type === "review";
  const seconds = check.timeoutSeconds * runs + (needsSetup ? SETUP_RUNS * setupSeconds + SLACK_SECONDS : 0);
  const timedOut = () => new Fault(`It did not finish within ${seconds} s.`);
  return { seconds, timedOut, windDownMs: check.type === "custom" ? 0 : WIND_DOWN_MS };
}
