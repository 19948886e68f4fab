import { sendWebhook } from "../src/agents/webhook.ts";
import { Fault, GatefleetError, messageOf } from "../src/core/errors.ts";
import type { Report } from "../src/core/machine/inputs.ts";
import { agentOf } from "../src/core/task.ts";
import { type Attempt, Interrupted } from "./attempt.ts";
import type { Crew } from "./crew.ts";
import { WIND_DOWN_MS, type Workbench } from "./workbench.ts";

/** For the checkout before a command agent, and the commit and push after it. */
const SLACK_SECONDS = 900;

const limitOf = (seconds: number, windDownMs: number) => ({
  seconds,
  windDownMs,
  timedOut: () => new Fault(`The agent did not finish within ${seconds} s.`, { origin: "agent" }),
});

/** Delivers a correction to the task's agent, and returns the attempt's last report. */
export async function dispatchCorrection(crew: Crew, attempt: Attempt, bench: Workbench): Promise<Report> {
  const { task, rules } = attempt.claim;
  const agent = agentOf(task, rules.policy);
  const { correction } = task.roundState;
  if (!correction) throw new Fault("The task awaits a correction, but holds none.");
  // The agent reads it from the task.
  if (agent.type === "external") return { type: "deliver" };
  if (agent.type === "webhook") {
    const body = {
      type: "task.correction",
      timestamp: new Date(task.updatedAt).toISOString(),
      data: correction,
    };
    await attempt.step(limitOf(SLACK_SECONDS, 0), ({ signal }) =>
      sendWebhook(agent, correction.id, body, signal),
    );
    return { type: "deliver" };
  }

  await bench.prepare(crew.services);
  try {
    if (agent.type === "command") {
      const { fixByCommand } = await import("./fix-by-command.ts");
      const seconds = agent.timeoutSeconds + 2 * (rules.policy.setup?.timeoutSeconds ?? 0) + SLACK_SECONDS;
      const run = { services: crew.services, attempt, bench, agent, correction };
      return await attempt.step(limitOf(seconds, WIND_DOWN_MS), ({ signal }) => fixByCommand(run, signal));
    }
    await attempt.step(limitOf(agent.timeoutSeconds, 0), async (step) => {
      try {
        await crew.agents.get(agent.name)?.(correction, bench.customContext(step));
      } catch (error) {
        const ours =
          error instanceof Fault || error instanceof Interrupted || error instanceof GatefleetError;
        throw ours ? error : new Fault(`The agent failed: ${messageOf(error)}`, { origin: "agent" });
      }
    });
    return { type: "deliver" };
  } finally {
    await bench.clear("agent");
  }
}
