import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import { listProjects, type Project } from "../store/rules.ts";
import type { Services } from "./services.ts";

/** The longest wait for slow projects, however long the tick's interval is. */
const MAX_WAIT_MS = 3600_000;

const runningIn = new WeakMap<Services, Set<string>>();

/**
 * Does a tick's chore for every registered project whose policy this version can read, and logs each failure under `complaint`.
 *
 * No project waits for another's remote. So that the next tick is on time, this returns after half of the
 * tick's interval at most. A slower project then goes on until it ends or `signal` aborts, and is skipped meanwhile.
 */
export async function forEachProject(
  services: Services,
  complaint: string,
  signal: AbortSignal,
  chore: (project: Project) => Promise<void>,
  intervalMs = services.config.rescueIntervalSeconds * 1000,
): Promise<void> {
  const { store } = services;
  const running = runningIn.getOrInsert(services, new Set());

  async function attend(project: Project): Promise<void> {
    const name = `${complaint} ${project.id}`;
    if (project.rules.unreadable || running.has(name)) return;
    running.add(name);
    try {
      await chore(project);
    } catch (error) {
      if (!signal.aborted) store.logger?.warn({ project: project.id }, `${complaint}: ${messageOf(error)}`);
    } finally {
      running.delete(name);
    }
  }

  const projects = await listProjects(store);
  const waitMs = Math.min(intervalMs / 2, MAX_WAIT_MS);
  const timer = new AbortController();
  await Promise.race([Promise.all(projects.map(attend)), sleep(waitMs, undefined, { signal: timer.signal })]);
  timer.abort();
  signal.throwIfAborted();
}
