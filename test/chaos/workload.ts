import { setTimeout as sleep } from "node:timers/promises";
import { FAULTS, scheduleFaults } from "./faults.ts";
import { randomStream } from "./random.ts";
import { openRepositoryTasks } from "./repository-tasks.ts";

const custom = (...names) => names.map((name) => ({ name, type: "custom" }));
const POLICY = { maxCorrections: 2, qa: custom("lint", "tests"), secops: custom("secrets", "scan") };
const CHECKS = [...POLICY.qa, ...POLICY.secops].map(({ name }) => name);
const AGENTS = { reading: { type: "external" }, called: { type: "custom", name: "agent" } };

/** A task's commits. Each is submitted when the one before has been judged, or `overtakenAfterMs` after it. */
function planTask(random) {
  const stubborn = random.chance(0.03) && random.pick(CHECKS);
  const commits = [];
  for (;;) {
    const failing = stubborn || (random.chance(0.3) ? random.pick(CHECKS) : "none");
    const overtakenAfterMs = random.chance(0.15) ? random.between(0, 400) : undefined;
    const head = `c${commits.length + 1}-${failing}-${random.between(5, 100)}`;
    commits.push({ head, overtakenAfterMs, via: random.pick(["library", "sql"]) });
    const judged = overtakenAfterMs === undefined;
    if (judged && (stubborn ? commits.length > 5 : failing === "none" && random.chance(0.93))) return commits;
  }
}

/** Plays the coding agents. Tasks with custom checks and tasks with a repository are counted apart, since the latter cost much more. */
export async function openWorkload(scene, { tasks, repositoryTasks }) {
  const { seed, fleet, sql, signal, authors } = scene;
  const repositories = await openRepositoryTasks(scene);
  const policies = { ...repositories.policies };
  for (const [id, agent] of Object.entries(AGENTS)) {
    policies[id] = { ...POLICY, agent };
    await fleet.setProject({ id, policy: policies[id] });
  }
  const waiting = new Map();

  async function play(index) {
    const taskId = `t${index + 1}`;
    const random = randomStream(seed, taskId);
    const projectId = random.pick(Object.keys(AGENTS));
    for (const { head, via, overtakenAfterMs } of planTask(random)) {
      await authors.submit({ projectId, taskId, head, via });
      const status = await (overtakenAfterMs === undefined
        ? new Promise((resolve) => waiting.set(taskId, { head, resolve }))
        : sleep(overtakenAfterMs));
      if (status === "blocked") break;
    }
  }

  async function watch() {
    while (!signal.aborted) {
      const resting = await sql(
        `select task_id, head, status from engine.v_tasks t
        where project_id = any($1) and task_id = any($2)
          and not exists (select from engine.gate_states g where (g.project_id, g.task_id) = (t.project_id, t.task_id))`,
        [Object.keys(AGENTS), [...waiting.keys()]],
      ).catch(() => []);
      for (const { task_id: taskId, head, status } of resting) {
        if (waiting.get(taskId)?.head !== head) continue;
        waiting.get(taskId).resolve(status);
        waiting.delete(taskId);
        authors.movedAt = Date.now();
      }
      await sleep(50);
    }
  }

  void watch();
  return {
    plain: authors.countTasks(play, { total: tasks, maxOpen: 150 }),
    trapped: authors.countTasks(repositories.play, { total: repositoryTasks, maxOpen: 6 }),
    checks: CHECKS,
    faults: FAULTS,
    schedule: scheduleFaults,
    readEvidence: async () => ({ policies, remotes: await repositories.readRemotes() }),
  };
}
