import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import pg from "pg";
import { startPostgres } from "../support/postgres-server.ts";
import { FAULTS, scheduleFaults } from "./faults.ts";
import { startMember } from "./members.ts";
import { randomStream } from "./random.ts";
import { openTraps } from "./traps.ts";
import { openWorkload } from "./workload.ts";

const WORKERS = 4;
const MAX_OPEN_TASKS = { custom: 150, repository: 6 };
/** With no task moving for this long, the run ends and the checker says which are stuck. */
const PATIENCE_MS = 45_000;

/** Runs the workload under faults, on a Postgres of its own. Returns the evidence for the checker. */
export async function runChaos({ build, folder, sandbox, ...size }) {
  const library = join(build, "src/index.js");
  const { connect } = await import(pathToFileURL(library).href);
  const server = await startPostgres();
  const { url } = server;
  const pool = new pg.Pool({ connectionString: url, max: 4 }).on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  const sql = async (text, values) => (await pool.query(text, values)).rows;
  const home = join(folder, "home");
  const fleet = await connect({ databaseUrl: url, directDatabaseUrl: url, home, logLevel: "silent" });

  const ending = new AbortController();
  const complaints = [];
  const traps = openTraps(join(folder, "traps"));
  const scene = {
    server,
    sql,
    folder,
    traps,
    signal: ending.signal,
    complain: (text) => complaints.push(text),
  };
  const workload = await openWorkload({ ...scene, seed: size.seed, fleet });
  const members = await Promise.all(
    Array.from({ length: WORKERS }, () => startMember({ ...scene, library, home, sandbox, url })),
  );
  const isStalled = () => Date.now() - workload.movedAt > PATIENCE_MS;
  try {
    const landed = await inflict({ ...scene, members, workload, isStalled }, size);
    if (landed.length < size.faults) complaints.push(`The fleet stood still after ${landed.length} faults.`);
    while (workload.custom.open + workload.repository.open > 0 && !isStalled()) await sleep(50);
    const { policies, submissions } = workload;
    const [remotes, entered] = [await workload.readRemotes(), traps.entered()];
    return { policies, remotes, entered, submissions, landed, complaints, ...(await collect(sql, folder)) };
  } finally {
    ending.abort();
    await Promise.all([...members.map((member) => member.close()), fleet.close(), pool.end()]);
    await server.remove();
  }
}

/** Lets the tasks in at the pace of the faults, so that each fault meets work in flight. Returns those that landed. */
async function inflict(scene, { seed, tasks, repositoryTasks, faults }) {
  const { members, workload, traps, sql, isStalled } = scene;
  const random = randomStream(seed, "faults");
  const schedule = scheduleFaults(randomStream(seed, "schedule"));
  const landed = [];
  const aftermaths = [];
  const soundMembers = () => members.filter(({ id, struck }) => id && !struck);

  /** Starts tasks of one kind until `count` have been started or too many are open. Says whether it got there. */
  function admit(kind, count) {
    const own = workload[kind];
    while (own.started < count && own.open < MAX_OPEN_TASKS[kind]) own.start();
    return own.started >= count;
  }

  async function pickBusyMember() {
    const holders = await sql("select worker_id from engine.gate_states where attempt is not null").catch(
      () => [],
    );
    return random.pick(soundMembers().filter(({ id }) => holders.some((row) => row.worker_id === id)));
  }

  /** Keeps repository tasks coming until the trap has caught one. */
  async function awaitCaughtMember(trap) {
    const { repository } = workload;
    while (!trap.caughtPid() && !isStalled()) {
      if (repository.open < 2) repository.start();
      await sleep(20);
    }
    return soundMembers().find(({ child }) => child.pid === trap.caughtPid());
  }

  async function tryStrike({ kind, stage }) {
    const due = (total) => Math.ceil((total * (landed.length + 1)) / faults);
    const admitted = [admit("custom", due(tasks)), admit("repository", due(repositoryTasks))];
    await sleep(random.between(20, 200));
    // One is always left to take over.
    if (admitted.includes(false) || soundMembers().length < 2) return false;

    const trap = stage && traps.arm(stage);
    const member = await (trap ? awaitCaughtMember(trap) : pickBusyMember());
    const hit = member && (await FAULTS[kind].strike({ ...scene, member, random }));
    if (!hit) {
      if (trap) trap.release();
      else admit("custom", workload.custom.started + 1);
      return false;
    }
    member.struck = true;
    // What is caught stays a little longer than the fault, so that a push may land after its successor's.
    const lateMs = random.between(0, 1500);
    const over = Promise.resolve(hit.over).then(() => (member.struck = false));
    aftermaths.push(trap ? over.then(() => sleep(lateMs)).then(trap.release) : over);
    return true;
  }

  for (let fault = schedule.next().value; landed.length < faults && !isStalled();) {
    if (!(await tryStrike(fault))) continue;
    landed.push({ ...fault, at: Date.now() });
    fault = schedule.next().value;
  }
  await Promise.all(aftermaths);
  return landed;
}

async function collect(sql, folder) {
  const ledger = join(folder, "ledger.jsonl");
  const [found] = await sql(`select
    (select json_agg(json_build_object('projectId', project_id, 'taskId', task_id,
      'status', status, 'round', round, 'head', head,
      'corrections', json_build_object('qa', qa_corrections, 'secops', secops_corrections),
      'blockedOrigin', blocked_origin, 'waitingOn', waiting_on,
      'hasRow', exists (select from engine.gate_states g where (g.project_id, g.task_id) = (t.project_id, t.task_id))))
      from engine.v_tasks t) as tasks,
    (select json_agg(json_build_object('projectId', project_id, 'taskId', task_id, 'seq', seq,
      'at', floor(extract(epoch from at) * 1000),
      'type', type, 'round', round, 'head', head, 'gate', gate, 'status', status, 'data', data) order by seq)
      from engine.events) as events`);
  const lines = existsSync(ledger) ? readFileSync(ledger, "utf8").split("\n").slice(0, -1) : [];
  return {
    tasks: found.tasks ?? [],
    events: found.events ?? [],
    ledger: lines.map((line) => JSON.parse(line)),
  };
}
