// The last verdict on each working tree is kept in a file, so that it can be repeated without starting the database.
import { join } from "node:path";
import { z } from "zod";
import { type TaskView, taskViewSchema } from "../../core/task-view.ts";
import { pruneStates, readState, writeState } from "../state-file.ts";
import { digestOf, type RunRequest } from "./request.ts";

const stateSchema = z.object({ digest: z.string(), task: taskViewSchema });

const fileOf = (home: string, { key }: RunRequest) => join(home, "verdicts", `${key.projectId}.json`);

export async function readVerdict(home: string, request: RunRequest): Promise<TaskView | undefined> {
  const state = await readState(fileOf(home, request), stateSchema);
  return state?.digest === digestOf(request) && isVerdict(state.task) ? state.task : undefined;
}

export async function saveVerdict(home: string, request: RunRequest, task: TaskView): Promise<void> {
  await writeState(fileOf(home, request), { digest: digestOf(request), task });
  await pruneStates(join(home, "verdicts"));
}

/** A fault of this machine or of a model may be gone by the next try. */
function isVerdict({ status, blocked }: TaskView): boolean {
  return status !== "cancelled" && blocked?.origin !== "infra" && blocked?.origin !== "model";
}
