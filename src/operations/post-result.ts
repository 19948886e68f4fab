import { z } from "zod";
import { finishJudgement, type Mask } from "../checks/results.ts";
import { openMask } from "../checks/scene.ts";
import { GatefleetError } from "../core/errors.ts";
import { findingSchema } from "../core/findings.ts";
import type { Input } from "../core/machine/inputs.ts";
import { unknownTask } from "../core/machine/machine.ts";
import { keyOf, parseInput, refSchema, type TaskKey, taskKeySchema } from "../core/names.ts";
import type { TaskView } from "../core/task-view.ts";
import { shortCommit } from "../core/text.ts";
import { commitInCaller } from "../store/commit-in-caller.ts";
import { act } from "./actions.ts";
import { authorize, type Caller } from "./permissions.ts";
import type { Services } from "./services.ts";
import { getTask } from "./tasks.ts";

export const resultFields = {
  head: refSchema,
  outcome: z.enum(["passed", "failed"]),
  findings: z.array(findingSchema).default([]),
};
const inputSchema = taskKeySchema.extend({ name: z.string().max(200), ...resultFields });
export type PostedResult = z.input<typeof inputSchema>;

/** Takes an `external` check's result, which may arrive before its turn. */
export async function postResult(services: Services, caller: Caller, input: unknown): Promise<TaskView> {
  const { name, head, outcome, findings, ...key } = parseInput(inputSchema, input);
  authorize(caller, "postResult", key.projectId);
  const postWith = (mask: Mask): Input => {
    const judgement = finishJudgement({ outcome, findings }, mask);
    return { type: "post", check: name, head, judgement, by: caller.name };
  };
  if (findings.length === 0)
    return act(
      services,
      key,
      postWith((text) => text),
    );

  // Someone else's CI prints the change's secrets as readily as our own checks do. The mask depends on the
  // round's base and policy, so it is made again if another round has opened by the time of the commit.
  const { store } = services;
  for (;;) {
    const { task } = await store.readRecord(key);
    if (!task) throw unknownTask(key);
    if (task.head !== head)
      throw new GatefleetError(
        "conflict",
        `Task ${keyOf(key)} is at ${task.head}, not ${shortCommit(head)}.`,
      );
    const mask = await openMask(services, { task, rules: await store.rules.get(store.db, task.rulesId) });
    if (await commitInRound(services, key, postWith(mask), task.round)) return getTask(services, key);
  }
}

class RoundEnded extends Error {}

/** Returns false, and writes nothing, if the task is no longer in that round. */
async function commitInRound(
  { store }: Services,
  key: TaskKey,
  input: Input,
  round: number,
): Promise<boolean> {
  try {
    const { events } = await store.db.transaction(async (tx) => {
      const applied = await commitInCaller(store, tx, { key, input });
      if (applied.task.round !== round) throw new RoundEnded();
      return applied;
    });
    store.signals.emit("events", events);
    return true;
  } catch (error) {
    if (error instanceof RoundEnded) return false;
    throw error;
  }
}
