import type { RunnableCheck } from "../core/gate-plan.ts";
import { SetupFailure } from "../workspace/types.ts";
import { type CustomCheck, readCustomResult, type Skip } from "./custom.ts";
import { checkContextOf, type CheckScope, customContextOf } from "./scope.ts";
import { blameSetup } from "./setup-failure.ts";
import { timeLimitOf } from "./time-limit.ts";
import type { CheckEnding, ReviewContext } from "./types.ts";

/** A check that is one run. A command may be several, each on a tree of its own. */
export type SingleRunCheck = Exclude<RunnableCheck, { type: "command" }>;

/** What a check may need from its worker. */
export interface CheckHost {
  checks: Map<string, CustomCheck>;
  /** Only a review has one. */
  review?: ReviewContext;
}

/** Runs a check to its end. Throws if it could not judge. */
export async function runCheck(
  check: SingleRunCheck,
  scope: CheckScope,
  host: CheckHost,
): Promise<CheckEnding | Skip> {
  const { setup } = scope.shared.rules.policy;
  try {
    return await scope.run(timeLimitOf(check, setup?.timeoutSeconds), () => start(check, scope, host));
  } catch (error) {
    if (error instanceof SetupFailure) return { ...(await blameSetup(error)), reproduce: setup?.run };
    throw error;
  }
}

/** Each type's code is loaded when a policy first needs it. */
async function start(check: SingleRunCheck, scope: CheckScope, host: CheckHost): Promise<CheckEnding | Skip> {
  if (check.type === "custom")
    return readCustomResult(await host.checks.get(check.name)?.(customContextOf(scope)));
  // A scanner compares trees, so it gets the merge. The others read the change's own commits.
  const context = checkContextOf(scope, check.type === "sarif" ? scope.merged : scope.change);
  switch (check.type) {
    case "secrets":
      return (await import("./secrets/index.ts")).runSecretsCheck(check, context);
    case "sarif":
      return (await import("./sarif/index.ts")).runSarifCheck(check, context);
    case "guard":
      return (await import("./guard/index.ts")).runGuardCheck(check, context);
    case "review":
      return (await import("./review/index.ts")).runReviewCheck(check, {
        ...context,
        review: host.review as ReviewContext,
      });
  }
}
