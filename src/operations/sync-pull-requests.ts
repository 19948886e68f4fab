import { setTimeout as sleep } from "node:timers/promises";
import type { Rules } from "../core/task.ts";
import type { ForgeRepository, PullRequest } from "../forge/forge.ts";
import { FORGES } from "../forge/forges.ts";
import { nextStep } from "../forge/next-step.ts";
import { taskIdOf } from "../forge/task-id.ts";
import {
  queueReconciliations,
  readFollowed,
  readUnfinished,
  readUnpublished,
} from "../store/pull-requests.ts";
import type { Project } from "../store/rules.ts";
import { forEachProject } from "./each-project.ts";
import type { Services } from "./services.ts";

/** Each forge's projects start this far apart, so that a large fleet does not flood it. */
const START_INTERVAL_MS = 75;
/** How far back a process first looks for pull requests that passed and were then closed. */
const FIRST_LOOK_BACK_MS = 7 * 24 * 3600_000;
/** Each sync looks this far behind the last, because the forge's clock may differ and its lists may lag. */
const OVERLAP_MS = 15 * 60_000;

interface SyncState {
  /** The start of the last sync that left no closed pull request to reconcile. */
  syncedAtMs?: number;
}

/** By project. The state is kept with the rules, so that a changed project starts afresh. */
const states = new WeakMap<Rules, Map<string, SyncState>>();

/** Queues the reconciling of each pull request that disagrees with its task. It fetches no commit itself. */
export function syncPullRequests(services: Services, signal: AbortSignal): Promise<void> {
  const countByApiUrl = new Map<string, number>();
  return forEachProject(services, "pull requests not checked", signal, async (project) => {
    const { repo, policy } = project.rules;
    if (!repo || !policy.forge) return;
    const forge = FORGES[policy.forge.type];
    const { apiUrl } = forge.addressOf(repo, policy.forge);
    const position = countByApiUrl.get(apiUrl) ?? 0;
    countByApiUrl.set(apiUrl, position + 1);
    // A derived signal for each project keeps Node from warning of too many listeners on one.
    await sleep(position * START_INTERVAL_MS, undefined, { signal: AbortSignal.any([signal]) });
    await syncProject(services, project, forge.open(repo, policy.forge, signal), stateOf(project));
  });
}

function stateOf({ id, rules }: Project): SyncState {
  return states.getOrInsert(rules, new Map()).getOrInsert(id, {});
}

async function syncProject(
  { store }: Services,
  { id: projectId, rules: { policy } }: Project,
  repository: ForgeRepository,
  state: SyncState,
): Promise<void> {
  const startedAtMs = Date.now();
  const sinceMs = (state.syncedAtMs ?? startedAtMs - FIRST_LOOK_BACK_MS) - OVERLAP_MS;

  const pulls = new Map<string, PullRequest>();
  for await (const pull of repository.listPullRequests("open")) pulls.set(taskIdOf(pull.number), pull);
  for await (const pull of repository.listPullRequests("closed")) {
    if (pull.updatedAtMs < sinceMs) break;
    pulls.set(taskIdOf(pull.number), pull);
  }

  const followed = await readFollowed(store.db, projectId, [...pulls.keys()]);
  const tasks = new Map(followed.map((task) => [task.taskId, task]));
  const differing = [...pulls].filter(([taskId, pull]) => nextStep(pull, tasks.get(taskId), policy));
  const taskIds = new Set(differing.map(([taskId]) => taskId));
  for (const { taskId, status } of await readUnfinished(store.db, projectId)) {
    // A list of pull requests does not show their reviews.
    if (!pulls.has(taskId) || (status === "held" && policy.forge?.acceptors)) taskIds.add(taskId);
  }
  for (const { taskId } of await readUnpublished(store.db, projectId)) {
    if (pulls.has(taskId)) taskIds.add(taskId);
  }
  const keys = [...taskIds].map((taskId) => ({ projectId, taskId }));
  await queueReconciliations(store, keys, { urgent: false });
  // While a closed pull request disagrees with its task, the next sync must look back far enough to list it again.
  if (differing.every(([, pull]) => pull.state === "open")) state.syncedAtMs = startedAtMs;
}
