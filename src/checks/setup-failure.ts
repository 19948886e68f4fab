import type { Finding } from "../core/findings.ts";
import { SETUP_FAILED } from "../core/gate-plan.ts";
import type { SetupFailure } from "../workspace/types.ts";

export async function blameSetup({ result }: SetupFailure): Promise<Finding> {
  const { describeFailure } = await import("../process/command.ts");
  const message = `setup works on the base, but on this change it ${describeFailure(result)}`;
  return { rule: SETUP_FAILED, severity: "error", message };
}
