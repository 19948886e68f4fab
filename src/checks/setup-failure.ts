import type { Judgement } from "../core/findings.ts";
import { SETUP_FAILED } from "../core/gate-plan.ts";
import type { SetupFailure } from "../workspace/types.ts";

/** The judgement of a change that breaks `setup`. */
export async function blameSetup({ result }: SetupFailure): Promise<Judgement> {
  const { describeFailure } = await import("../process/command.ts");
  const { lastLines } = await import("../process/output.ts");
  const isTimedOut = result.ending.kind === "timed-out";
  const how = isTimedOut
    ? `did not finish in time.\n${lastLines(result.output)}`.trim()
    : describeFailure({ ...result, withheld: null });
  const message = `setup works on the base, but on this change it ${how}`;
  const advice = [result.withheld, isTimedOut && "If it needs longer, raise its `timeoutSeconds`."]
    .filter(Boolean)
    .join("\n");
  return {
    outcome: "failed",
    findings: [{ rule: SETUP_FAILED, severity: "error", message }],
    advice: advice ? `In \`setup\`: ${advice}` : undefined,
  };
}
