import { sendWebhook } from "../../src/agents/webhook.ts";
import { customContextOf, WIND_DOWN_MS } from "../../src/checks/scope.ts";
import { correctionOf } from "../../src/core/correction.ts";
import { Fault, GatefleetError, messageOf } from "../../src/core/errors.ts";
import type { Report } from "../../src/core/machine/inputs.ts";
import { agentOf } from "../../src/core/task.ts";
import type { Attempt } from "../attempt.ts";

/** For the checkout before a command agent, and the commit after it. */
const SLACK_SECONDS = 900;

const limitOf = (seconds: number, windDownMs: number) => ({
  seconds,
  windDownMs,
  timedOut: () => new Fault(`The agent did not finish within ${seconds} s.`, { origin: "agent" }),
});

/** Delivers a correction to the task's agent, and returns the attempt's last report. */
export async function deliverCorrection(attempt: Attempt): Promise<Report> {
  const { job, claim } = attempt;
  const { task, rules } = claim;
  const agent = agentOf(task, rules.policy);
  const correction = correctionOf(task);
  if (!correction) throw new Fault("The task awaits a correction, but holds none.");

  // An external agent reads the correction from the task, so there is nothing to send.
  if (agent.type === "webhook") {
    job.releaseSlots();
    const body = {
      type: "task.correction",
      timestamp: new Date(task.updatedAt).toISOString(),
      data: correction,
    };
    await sendWebhook(agent, correction.id, body, job.signal);
  } else if (agent.type === "command") {
    await openForAgent(attempt);
    const { fixByCommand } = await import("./fix-by-command.ts");
    const seconds = agent.timeoutSeconds + 2 * (rules.policy.setup?.timeoutSeconds ?? 0) + SLACK_SECONDS;
    return fixByCommand(attempt, { agent, correction, limit: limitOf(seconds, WIND_DOWN_MS) });
  } else if (agent.type === "custom") {
    await openForAgent(attempt);
    const run = attempt.openRun("agent");
    const { scope } = run;
    const call = () => job.context.agents.get(agent.name)?.(correction, customContextOf(scope));
    await scope
      .run(limitOf(agent.timeoutSeconds, 0), call)
      .catch((error: unknown) => {
        if (error instanceof Fault || error instanceof GatefleetError) throw error;
        throw new Fault(`The agent failed: ${messageOf(error)}`, { origin: "agent" });
      })
      .finally(() => attempt.endRun(run, null));
  }
  return { type: "deliver" };
}

/** An agent works on its own commit, not on the merge that was judged. */
async function openForAgent(attempt: Attempt): Promise<void> {
  await attempt.openChange();
  if (attempt.shared.change) await attempt.openTrees(attempt.shared.change);
}
