import { messageOf } from "../core/errors.ts";
import type { Input } from "../core/machine/inputs.ts";
import type { TaskKey } from "../core/names.ts";
import { followsBase, type Revision, tipOf } from "../core/task.ts";
import { listProjects, type Project } from "../store/rules.ts";
import {
  readRedProjects,
  readWatching,
  WATCH_PAGE_SIZE,
  type WatchingTask,
} from "../store/watching-tasks.ts";
import { forEachProject } from "./each-project.ts";
import type { Services } from "./services.ts";
import { pinRevision } from "./submit.ts";

/** How often a base that blocks tasks is looked at. */
export const RED_BASE_MS = 5000;

/** A task's head against its base as that stands now. */
export async function pinAgain(services: Services, key: TaskKey): Promise<Revision | undefined> {
  const { task } = await services.store.readRecord(key);
  if (!task || !followsBase(task)) return undefined;
  const [project] = await listProjects(services.store, key.projectId);
  return project?.rules.repo
    ? pinRevision(services, project.rules, { head: task.head, base: task.baseBranch })
    : undefined;
}

/** Marks the passed tasks that their base has taken in, and judges again those that it blocked, if it has moved. */
export function followBases(services: Services, signal: AbortSignal): Promise<void> {
  return forEachProject(services, "bases not checked", signal, (project) =>
    followProject(services, project, false, signal),
  );
}

/** The second half alone, which is cheap enough to do every few seconds. */
export async function followRedBases(
  services: Services,
  workerId: string,
  signal: AbortSignal,
): Promise<void> {
  const red = new Set((await readRedProjects(services.store.db, workerId)).map(({ id }) => id));
  if (red.size === 0) return;
  await forEachProject(
    services,
    "red bases not checked",
    signal,
    async (project) => {
      if (red.has(project.id)) await followProject(services, project, true, signal);
    },
    RED_BASE_MS,
  );
}

async function followProject(
  services: Services,
  { id: projectId, rules }: Project,
  onlyBlocked: boolean,
  signal: AbortSignal,
) {
  const { store } = services;
  if (rules.repo === null) return;
  for (let after: string | undefined = ""; after !== undefined;) {
    const page: WatchingTask[] = await readWatching(store.db, projectId, after, onlyBlocked);
    after = page[WATCH_PAGE_SIZE - 1]?.taskId;
    if (page.length === 0) return;

    const repository = await services.repository(rules.repo, rules.policy);
    const branches = [...new Set(page.flatMap(({ baseBranch }) => baseBranch ?? []))];
    const [{ lookUp }, { findAncestors }] = await Promise.all([
      import("../git/refs.ts"),
      import("../git/ancestors.ts"),
    ]);
    const names = await lookUp(repository.remote, branches, signal);
    for (const branch of branches) {
      const tip = names.find(branch)?.commit;
      const behind = page.filter((task) => task.baseBranch === branch && tipOf(task) !== tip);
      if (!tip || behind.length === 0) continue;
      await repository.ensure([tip], signal);
      const finished = behind.flatMap(({ status, head }) => (status === "blocked" ? [] : head));
      const takenIn = await findAncestors(repository, tip, finished, signal);
      for (const { taskId, status, round, head } of behind) {
        const tell = (input: Input) => store.committer.commit({ key: { projectId, taskId }, input });
        try {
          if (status === "blocked")
            await tell({
              type: "base_moved",
              round,
              revision: await repository.pin({ head, base: branch }, signal),
            });
          else if (takenIn.has(head)) await tell({ type: "merged", head, baseTip: tip });
        } catch (error) {
          signal.throwIfAborted();
          store.logger?.warn({ project: projectId, task: taskId }, `base not checked: ${messageOf(error)}`);
        }
      }
    }
  }
}
