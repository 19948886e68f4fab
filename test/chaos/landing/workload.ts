import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { randomStream } from "../random.ts";
import { OLD_BRANCH, openBases, PROJECTS } from "./bases.ts";
import { LANDING_FAULTS, scheduleLandingFaults } from "./faults.ts";
import { wrapGit } from "./git-wrapper.ts";

const POLL_MS = 50;
const WITHDRAWALS = ["cancel", "new commit"];

/** Two neighbours in a project form a pair. Some pairs fail the tests together, and some write one file differently. */
function rivalFiles(seed, projectId, number) {
  const pair = `pair-${Math.floor(number / 2)}`;
  const side = number % 2 === 0 ? "left" : "right";
  const draw = randomStream(seed, `${projectId} ${pair}`).between(1, 100);
  if (draw <= 8) return { [`${pair}.${side}`]: `${side}\n` };
  return draw <= 16 ? { [pair]: `${side}\n` } : undefined;
}

/** It is due once the task is seen in a push, or else `afterMs` after it was seen in the queue. */
const planWithdrawal = (random) => ({
  how: random.pick(WITHDRAWALS),
  afterMs: random.chance(0.5) ? random.between(0, 1500) : Infinity,
});

/** Plays authors who want their changes landed. Every commit adds a file of its own, and none edits or removes one. */
export async function openLandingWorkload(scene, { changes, withoutLease }) {
  const { seed, fleet, sql, folder, traps, authors, signal } = scene;
  const bases = await openBases(scene);
  const projectIds = Object.keys(PROJECTS);
  /** By task id. Each has `seen`, its row in the views a moment ago. */
  const openTasks = new Map();
  const withdrawals = [];
  const aim = randomStream(seed, "withdrawals");

  async function watch() {
    for (; !signal.aborted; await sleep(POLL_MS)) {
      const rows = await sql(
        `select task_id, t.head, status, landed_as, state, worker_id
        from engine.v_tasks t left join engine.v_landing using (project_id, task_id) where task_id = any($1)`,
        [[...openTasks.keys()]],
      ).catch(() => []);
      for (const row of rows) Object.assign(openTasks.get(row.task_id) ?? {}, { seen: row });
    }
  }

  /** Commits on the branch `parent`, and submits that. Each commit gets a branch, named like its own file. */
  async function submitCommit(
    task,
    { parent = "main", files = {}, via = task.random.pick(["library", "sql"]) } = {},
  ) {
    const { projectId, taskId } = task.key;
    const name = `${taskId}.${++task.commits}`;
    task.branch = name;
    task.head = await bases.remotes[projectId].commit(name, parent, { ...files, [name]: `${name}\n` });
    await authors.submit({ ...task.key, head: task.head, via });
  }

  /** Says whether the fleet took the call. It may refuse one that comes too late. */
  const ask = (call) =>
    authors.persist(call).then(
      () => true,
      (error) => (error.code === "conflict" ? false : Promise.reject(error)),
    );

  /** A refused `cancel` stays due, and is tried again until the task has ended. */
  async function withdraw(task) {
    const { key, head, withdrawal, random } = task;
    if (!withdrawal.record) {
      withdrawal.record = { ...key, head, how: withdrawal.how, state: task.seen.state };
      withdrawals.push(withdrawal.record);
    }
    // Unlike `engine.submit`, the library answers only once the new commit has replaced the old.
    const replacement = { parent: random.pick(["main", task.branch]), via: "library" };
    if (withdrawal.how === "new commit") await submitCommit(task, replacement);
    else if (!(await ask(() => fleet.cancel(key)))) return;
    const tipCount = bases.remotes[key.projectId].readTips().length;
    Object.assign(withdrawal.record, { head, isAcknowledged: true, tipCount });
    task.withdrawal = undefined;
  }

  function isWithdrawalDue({ withdrawal, seen }) {
    if (!withdrawal) return false;
    withdrawal.dueAt ??= Date.now() + withdrawal.afterMs;
    return seen.state === "pushing" || Date.now() >= withdrawal.dueAt;
  }

  /** Returns the status in which the task ended. */
  async function playTask(key, files) {
    const random = randomStream(seed, key.taskId);
    const task = { key, random, commits: 0, withdrawal: random.chance(0.2) && planWithdrawal(random) };
    openTasks.set(key.taskId, task);
    // On the present tip, a rival's file could be there already, and would be edited.
    await submitCommit(task, files && { parent: OLD_BRANCH, files });
    for (; ; await sleep(POLL_MS, undefined, { signal })) {
      const { head, status, landed_as: landedAs } = task.seen ?? {};
      if (head !== task.head) continue;
      if (landedAs || status === "cancelled" || status === "blocked") return status;
      if (status === "awaiting_correction") await submitCommit(task);
      else if (status === "awaiting_user") await ask(() => fleet.land({ ...key, head }));
      else if (status === "landing" && isWithdrawalDue(task)) await withdraw(task);
    }
  }

  /** An author who cancels a task opens another, so that each lands at least one change. */
  async function play(index) {
    const [projectId, number] = [
      projectIds[index % projectIds.length],
      Math.floor(index / projectIds.length),
    ];
    for (let count = 1, status = "cancelled"; status === "cancelled"; count++) {
      const taskId = `c${index + 1}-${count}`;
      status = await playTask({ projectId, taskId }, rivalFiles(seed, projectId, number));
      openTasks.delete(taskId);
    }
  }

  /** Has an author withdraw one of the changes that this worker is pushing. */
  async function withdrawFromPush(workerId) {
    await sleep(2 * POLL_MS);
    const pushed = [...openTasks.values()].filter(
      ({ seen }) => seen?.state === "pushing" && seen.worker_id === workerId,
    );
    const task = aim.pick(pushed);
    if (task) task.withdrawal ||= { how: aim.pick(WITHDRAWALS), afterMs: 0 };
  }

  void watch();
  const tasks = authors.countTasks(play, { total: changes, maxOpen: 40 });
  return {
    plain: tasks,
    trapped: tasks,
    faults: LANDING_FAULTS,
    schedule: scheduleLandingFaults,
    path: wrapGit(join(folder, "bin"), { beforePush: traps.enter("before-push"), withoutLease }),
    bases,
    withdrawFromPush,
    readEvidence: async () => ({ ...(await bases.read()), withdrawals }),
  };
}
