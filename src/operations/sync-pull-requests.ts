import { toJson } from "../../db/statement.ts";
import { messageOf } from "../core/errors.ts";
import type { Rules } from "../core/task.ts";
import { ForgeClient } from "../forge/client.ts";
import { nextStep } from "../forge/next-step.ts";
import { listPullRequests, type PullRequest, taskIdOf } from "../forge/pulls.ts";
import { queueVisits, readFollowed, readUnfinished, readUnpublished } from "../store/pull-requests.ts";
import { listProjects, type Project } from "../store/rules.ts";
import type { Services } from "./services.ts";

const PROJECTS_AT_ONCE = 8;
/** How far back a process first looks for pull requests that passed and were then closed. */
const FIRST_LOOK_BACK_MS = 7 * 24 * 3600_000;
/** Covers a forge's clock that differs from ours, and a list that lags. */
const OVERLAP_MS = 15 * 60_000;

const syncedAtMs = new WeakMap<Rules, Map<string, number>>();

/** Queues a visit to each pull request that disagrees with its task. It fetches no commit itself. */
export async function syncPullRequests(services: Services, signal: AbortSignal): Promise<void> {
  const { store } = services;
  const projects = (await listProjects(store.db, store.rules)).values();
  async function work(): Promise<void> {
    for (const project of projects) {
      await syncProject(services, project, signal).catch((error: unknown) => {
        signal.throwIfAborted();
        store.logger?.warn({ project: project.id }, `pull requests not checked: ${messageOf(error)}`);
      });
    }
  }
  await Promise.all(Array.from({ length: PROJECTS_AT_ONCE }, work));
}

async function syncProject({ store }: Services, { id: projectId, rules }: Project, signal: AbortSignal) {
  const { repo, policy } = rules;
  if (!repo || !policy.forge) return;
  const client = new ForgeClient(repo, policy.forge, signal);
  const synced = syncedAtMs.get(rules) ?? new Map<string, number>();
  const startedAtMs = Date.now();
  const sinceMs = (synced.get(projectId) ?? startedAtMs - FIRST_LOOK_BACK_MS) - OVERLAP_MS;

  const pulls = new Map<string, PullRequest>();
  for await (const pull of listPullRequests(client, "open")) pulls.set(taskIdOf(pull.number), pull);
  for await (const pull of listPullRequests(client, "closed")) {
    if (pull.updatedAtMs < sinceMs) break;
    pulls.set(taskIdOf(pull.number), pull);
  }

  const followed = await readFollowed(store.db, { projectId, taskIds: toJson([...pulls.keys()]) });
  const tasks = new Map(followed.map((task) => [task.taskId, task]));
  const differing = [...pulls].filter(([taskId, pull]) => nextStep(pull, tasks.get(taskId), policy));
  const taskIds = new Set(differing.map(([taskId]) => taskId));
  for (const { taskId } of await readUnfinished(store.db, { projectId })) {
    if (!pulls.has(taskId)) taskIds.add(taskId);
  }
  for (const { taskId } of await readUnpublished(store.db, { projectId })) {
    if (pulls.has(taskId)) taskIds.add(taskId);
  }
  const keys = [...taskIds].map((taskId) => ({ projectId, taskId }));
  await queueVisits(store, keys, { urgent: false });
  // A closed pull request stays in view until its task agrees.
  if (differing.every(([, { state }]) => state === "open"))
    syncedAtMs.set(rules, synced.set(projectId, startedAtMs));
}
