import { z } from "zod";
import { NO_CHANGE, openMask } from "../checks/masked-change.ts";
import { finishJudgement } from "../checks/results.ts";
import { findingSchema } from "../core/findings.ts";
import { unknownTask } from "../core/machine/machine.ts";
import { RoundEnded } from "../core/machine/parking.ts";
import { parseInput, refSchema, taskKeySchema } from "../core/names.ts";
import type { TaskView } from "../core/task-view.ts";
import { act } from "./actions.ts";
import { authorize, type Caller } from "./permissions.ts";
import type { Services } from "./services.ts";

export const resultFields = {
  head: refSchema,
  outcome: z.enum(["passed", "failed"]),
  findings: z.array(findingSchema).default([]),
};
const inputSchema = taskKeySchema.extend({ name: z.string().max(200), ...resultFields });

/** Takes an `external` check's result, which may arrive before its turn. */
export async function postResult(services: Services, caller: Caller, input: unknown): Promise<TaskView> {
  const { name, head, outcome, findings, ...key } = parseInput(inputSchema, input);
  authorize(caller, "postResult", key.projectId);
  const { store } = services;
  for (;;) {
    const { task } = await store.readRecord(key);
    if (!task) throw unknownTask(key);
    // Someone else's CI prints the change's secrets as readily as our own checks do.
    const rules = await store.rules.get(task.rulesId);
    const needsMask = task.head === head && findings.length > 0;
    const mask = needsMask ? await openMask(services, { task, rules }) : NO_CHANGE.mask;
    const judgement = finishJudgement({ outcome, findings }, mask);
    try {
      // The mask is that of the round which was read, so the result may land in no other.
      return await act(services, key, {
        type: "post",
        check: name,
        head,
        round: task.round,
        judgement,
        by: caller.name,
      });
    } catch (error) {
      if (!(error instanceof RoundEnded)) throw error;
    }
  }
}
