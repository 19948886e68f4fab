import { z } from "zod";
import { finishJudgement } from "../checks/results.ts";
import { openMask } from "../checks/scene.ts";
import { findingSchema } from "../core/findings.ts";
import { parseInput, refSchema, taskKeySchema } from "../core/names.ts";
import type { TaskView } from "../core/task-view.ts";
import { act } from "./actions.ts";
import type { Services } from "./services.ts";

export const resultFields = {
  head: refSchema,
  outcome: z.enum(["passed", "failed"]),
  findings: z.array(findingSchema).default([]),
};
const inputSchema = taskKeySchema.extend({ name: z.string().max(200), ...resultFields });
export type PostedResult = z.input<typeof inputSchema>;

/** Takes an `external` check's result, which may arrive before its turn. */
export async function postResult(services: Services, input: unknown, by: string): Promise<TaskView> {
  const { name, head, outcome, findings, ...key } = parseInput(inputSchema, input);
  const { store } = services;
  const { task } = await store.readRecord(key);
  let mask = (text: string) => text;
  // Someone else's CI prints the change's secrets as readily as our own checks do.
  if (task?.head === head && findings.length > 0) {
    const rules = await store.rules.get(store.db, task.rulesId);
    mask = await openMask(services, { task, rules });
  } else findings.length = 0;
  const judgement = finishJudgement({ outcome, findings }, mask);
  return act(services, key, { type: "post", check: name, head, judgement, by });
}
