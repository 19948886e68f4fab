import { z } from "zod";
import { parseInput } from "../core/names.ts";
import { type Status, STATUSES } from "../core/task.ts";
import * as read from "../store/overview.ts";
import { authorize, type Caller, projectFilterSchema } from "./permissions.ts";
import type { Services } from "./services.ts";

export const COUNT_CAP = 10_000;

/** How many tasks have each status, up to `COUNT_CAP`. */
export async function countTasks(
  { store }: Services,
  caller: Caller,
  input: unknown,
): Promise<Map<Status, number>> {
  const projectId = authorize(caller, "read", parseInput(projectFilterSchema, input).projectId);
  const rows = await read.countTasks(store.db, projectId, STATUSES, COUNT_CAP);
  return new Map(rows.map(({ status, tasks }) => [status, tasks]));
}

/** What all projects share: workers, queues and the sweep. */
export async function getFleet({ store: { db } }: Services, caller: Caller) {
  authorize(caller, "readFleet");
  return read.readFleet(db);
}

/** Whether any worker is alive. It tells nothing of other projects, so every reader may ask. */
export async function hasWorkers({ store }: Services, caller: Caller): Promise<boolean> {
  authorize(caller, "read");
  return read.hasWorkers(store.db);
}

/** The latest 20 takeovers and rescues of the past week, and how many there were. */
export async function listRescues(
  { store }: Services,
  caller: Caller,
  input: unknown,
): Promise<{ rescues: read.RescueRow[]; total: number }> {
  const projectId = authorize(caller, "read", parseInput(projectFilterSchema, input).projectId);
  return read.readRescues(store.db, projectId);
}

export const RANGES = {
  hour: { buckets: 30, seconds: 120 },
  day: { buckets: 24, seconds: 3600 },
  week: { buckets: 28, seconds: 6 * 3600 },
};
const rangeSchema = z.enum(["hour", "day", "week"]).default("day");

/** Throughput and waiting time over the past hour, day or week. */
export async function getActivity({ store }: Services, caller: Caller, input: unknown) {
  const { range, ...filter } = parseInput(projectFilterSchema.extend({ range: rangeSchema }), input);
  const projectId = authorize(caller, "read", filter.projectId);
  return { range, buckets: await read.readActivity(store.db, projectId, RANGES[range]) };
}
