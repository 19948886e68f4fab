import { type BuiltInCheck, runBuiltIn, runsOf } from "../src/checks/built-in.ts";
import { readCustomResult, type Skip } from "../src/checks/custom.ts";
import type { CheckEnding, ReviewContext } from "../src/checks/types.ts";
import { Fault } from "../src/core/errors.ts";
import type { Judgement } from "../src/core/findings.ts";
import { keyOf } from "../src/core/names.ts";
import type { Check } from "../src/core/policy/policy.ts";
import { SetupFailure } from "../src/workspace/types.ts";
import type { Attempt } from "./attempt.ts";
import type { Crew } from "./crew.ts";
import { WIND_DOWN_MS, type Workbench } from "./workbench.ts";

/** For making checkouts and reading reports. */
const SLACK_SECONDS = 120;
export const SETUP_FAILED = "setup-failed";

export interface GateRun {
  crew: Crew;
  attempt: Attempt;
  bench: Workbench;
  /** The task's total, kept here between reports. */
  tokensUsed: number;
}

/** Runs one check to its end. Throws if it could not judge. */
export async function runCheck(
  run: GateRun,
  check: Exclude<Check, { type: "external" }>,
): Promise<CheckEnding | Skip> {
  try {
    return await (check.type === "custom" ? runCustom(run, check) : runOurs(run, check));
  } catch (error) {
    if (error instanceof SetupFailure) return blameSetup(run, error);
    throw error;
  }
}

async function runCustom({ crew, attempt, bench }: GateRun, { name, timeoutSeconds: seconds }: Check) {
  const timedOut = () => new Fault(`It did not finish within ${seconds} s.`);
  const limit = { seconds, timedOut, windDownMs: 0 };
  return readCustomResult(
    await attempt.step(limit, (step) => crew.checks.get(name)?.(bench.customContext(step))),
  );
}

/** Commands and reviewers keep their own time-outs, and know what it means to hit one. This is the backstop. */
function runOurs(run: GateRun, check: BuiltInCheck): Promise<CheckEnding> {
  const { attempt, bench } = run;
  const { task, rules } = attempt.claim;
  const { change } = bench;

  const inProcess = check.type === "secrets" || check.type === "guard";
  const around = 2 * (rules.policy.setup?.timeoutSeconds ?? 0) + SLACK_SECONDS;
  const seconds = check.timeoutSeconds * runsOf(check) + (inProcess ? 0 : around);
  const timedOut = () => new Fault(`It did not finish within ${seconds} s.`);
  return attempt.step({ seconds, timedOut, windDownMs: WIND_DOWN_MS }, ({ signal }) =>
    runBuiltIn(check, {
      projectId: task.projectId,
      taskId: task.taskId,
      round: task.round,
      description: task.description,
      change,
      signal,
      log: bench.log,
      mask: bench.scene.mask,
      workspace: (options) => bench.open(signal, options),
      review: reviewContext(run, check.name),
    }),
  );
}

function reviewContext(run: GateRun, name: string): ReviewContext {
  const { services, conversations } = run.crew;
  const { task, cycle } = run.attempt.claim;
  const spentOfBudget = () => run.tokensUsed - (task.state.budgetFrom ?? 0);
  const kept = conversations.get(keyOf(task));
  return {
    maxIterations: services.config.maxToolIterations,
    tokensUsed: spentOfBudget(),
    answers: task.roundState.answers ?? [],
    memory: kept?.round === task.round && kept.check === name ? kept.memory : undefined,
    async spend(tokens) {
      run.tokensUsed += Math.ceil(tokens);
      await run.attempt.report({ type: "spend", tokensUsed: run.tokensUsed });
      services.store.signals.emit("spent", task.projectId, Math.ceil(tokens));
      return spentOfBudget();
    },
    async earlier() {
      const { verdicts } = await services.store.readRecord(task);
      for (const { gate, round, head, checks } of verdicts?.toReversed() ?? []) {
        const result = checks.find((check) => check.name === name && check.outcome !== "skipped");
        if (gate === cycle.gate && result && result.outcome !== "broken")
          return { round, head, findings: result.findings };
      }
      return null;
    },
  };
}

async function blameSetup({ attempt }: GateRun, { result }: SetupFailure): Promise<Judgement> {
  const { describeFailure } = await import("../src/process/command.ts");
  const message = `setup works on the base, but on this change it ${describeFailure(result)}`;
  const findings = [{ rule: SETUP_FAILED, severity: "error" as const, message }];
  return { outcome: "failed", findings, reproduce: attempt.claim.rules.policy.setup?.run };
}
