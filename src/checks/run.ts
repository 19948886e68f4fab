import { Fault } from "../core/errors.ts";
import type { Judgement } from "../core/findings.ts";
import { type RunnableCheck, SETUP_FAILED } from "../core/gate-plan.ts";
import { SetupFailure } from "../workspace/types.ts";
import { type CustomCheck, readCustomResult, type Skip } from "./custom.ts";
import { type CheckScope, customContextOf, type TimeLimit, WIND_DOWN_MS } from "./scope.ts";
import type { CheckContext, CheckEnding, ReviewContext } from "./types.ts";

/** For making checkouts and reading reports. */
const SLACK_SECONDS = 120;

/** What a check may need from its worker. */
export interface CheckHost {
  checks: Map<string, CustomCheck>;
  review: ReviewContext;
}

/** Runs a check of any type to its end. Throws if it could not judge. */
export async function runCheck(
  check: RunnableCheck,
  scope: CheckScope,
  host: CheckHost,
): Promise<CheckEnding | Skip> {
  const { setup } = scope.shared.rules.policy;
  try {
    return await scope.run(timeLimitOf(check, setup?.timeoutSeconds), () => start(check, scope, host));
  } catch (error) {
    if (error instanceof SetupFailure) return blameSetup(error, setup?.run);
    throw error;
  }
}

/** Each type's code is loaded when a policy first needs it. */
async function start(check: RunnableCheck, scope: CheckScope, host: CheckHost): Promise<CheckEnding | Skip> {
  if (check.type === "custom")
    return readCustomResult(await host.checks.get(check.name)?.(customContextOf(scope)));
  const { change, signal, log, workspace, shared } = scope;
  const { projectId, taskId, round, description } = shared.task;
  const about = { projectId, taskId, round, description, change };
  const context: CheckContext = { ...about, signal, log, workspace, mask: shared.mask, review: host.review };
  switch (check.type) {
    case "command":
      return (await import("./command/index.ts")).runCommandCheck(check, context);
    case "secrets":
      return (await import("./secrets/index.ts")).runSecretsCheck(check, context);
    case "sarif":
      return (await import("./sarif/index.ts")).runSarifCheck(check, context);
    case "guard":
      return (await import("./guard/index.ts")).runGuardCheck(check, context);
    case "review":
      return (await import("./review/index.ts")).runReviewCheck(check, context);
  }
}

/** Commands and reviewers keep their own time-outs, and know what it means to hit one. For them this is a backstop. */
function timeLimitOf(check: RunnableCheck, setupSeconds = 0): TimeLimit {
  // A command may run once for each retry, and like a scanner once more on the base.
  const runs = check.type === "command" ? check.retries + 2 : check.type === "sarif" ? 2 : 1;
  const needsTree = check.type === "command" || check.type === "sarif" || check.type === "review";
  const seconds = check.timeoutSeconds * runs + (needsTree ? 2 * setupSeconds + SLACK_SECONDS : 0);
  const timedOut = () => new Fault(`It did not finish within ${seconds} s.`);
  return { seconds, timedOut, windDownMs: check.type === "custom" ? 0 : WIND_DOWN_MS };
}

async function blameSetup({ result }: SetupFailure, reproduce: string | undefined): Promise<Judgement> {
  const { describeFailure } = await import("../process/command.ts");
  const message = `setup works on the base, but on this change it ${describeFailure(result)}`;
  return { outcome: "failed", findings: [{ rule: SETUP_FAILED, severity: "error", message }], reproduce };
}
