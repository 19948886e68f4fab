import type { Check } from "../core/policy/policy.ts";
import type { CheckContext, CheckEnding } from "./types.ts";

export type BuiltInCheck = Exclude<Check, { type: "custom" | "external" }>;

/** Each type's code is loaded when a policy first needs it. */
export async function runBuiltIn(check: BuiltInCheck, context: CheckContext): Promise<CheckEnding> {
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

/** How many commands of `timeoutSeconds` a check may run: its retries, and once more on the base. */
export function runsOf(check: Check): number {
  return check.type === "command" ? check.retries + 2 : check.type === "sarif" ? 2 : 1;
}
