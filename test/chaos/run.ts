import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import pg from "pg";
import { startPostgres } from "../support/postgres-server.ts";
import { FAULTS, scheduleFaults } from "./faults.ts";
import { startMember } from "./members.ts";
import { randomStream } from "./random.ts";
import { openWorkload, POLICY } from "./workload.ts";

const WORKERS = 4;
const MAX_OPEN_TASKS = 150;
/** With no task moving for this long, the run ends and the checker says which are stuck. */
const PATIENCE_MS = 45_000;

/** Runs the workload under faults, on a Postgres of its own. Returns the evidence for the checker. */
export async function runChaos({ build, folder, ...size }) {
  const library = join(build, "src/index.js");
  const { connect } = await import(pathToFileURL(library).href);
  const server = await startPostgres();
  const { url } = server;
  const pool = new pg.Pool({ connectionString: url, max: 4 }).on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  const sql = async (text, values) => (await pool.query(text, values)).rows;
  const fleet = await connect({ databaseUrl: url, directDatabaseUrl: url, home: folder, logLevel: "silent" });

  const ending = new AbortController();
  const complaints = [];
  const scene = { server, sql, signal: ending.signal, complain: (text) => complaints.push(text) };
  const workload = await openWorkload({ ...scene, seed: size.seed, fleet });
  const members = await Promise.all(
    Array.from({ length: WORKERS }, () => startMember({ ...scene, library, folder, url })),
  );
  const isStalled = () => Date.now() - workload.movedAt > PATIENCE_MS;
  try {
    const landed = await inflict({ ...scene, members, workload, isStalled }, size);
    if (landed.length < size.faults) complaints.push(`The fleet stood still after ${landed.length} faults.`);
    while (workload.open > 0 && !isStalled()) await sleep(50);
    const { submissions } = workload;
    return { policy: POLICY, submissions, landed, complaints, ...(await collect(sql, folder)) };
  } finally {
    ending.abort();
    await Promise.all([...members.map((member) => member.close()), fleet.close(), pool.end()]);
    await server.remove();
  }
}

/** Lets the tasks in at the pace of the faults, so that each fault meets work in flight. Returns those that landed. */
async function inflict(scene, { seed, tasks, faults }) {
  const { members, workload, sql, isStalled } = scene;
  const random = randomStream(seed, "faults");
  const schedule = scheduleFaults(randomStream(seed, "schedule"));
  const landed = [];
  const aftermaths = [];

  async function tryStrike(kind) {
    const due = Math.ceil((tasks * (landed.length + 1)) / faults);
    while (workload.started < due && workload.open < MAX_OPEN_TASKS) workload.startTask();
    await sleep(random.between(20, 200));
    const sound = members.filter(({ id, struck }) => id && !struck);
    // One is always left to take over.
    if (workload.started < due || sound.length < 2) return false;

    const holders = await sql("select worker_id from engine.gate_states where attempt is not null").catch(
      () => [],
    );
    const member = random.pick(sound.filter(({ id }) => holders.some((row) => row.worker_id === id)));
    const hit = member && (await FAULTS[kind].strike({ ...scene, member, random }));
    if (!hit) {
      if (workload.open < MAX_OPEN_TASKS) workload.startTask();
      return false;
    }
    member.struck = true;
    aftermaths.push(Promise.resolve(hit.over).then(() => (member.struck = false)));
    return true;
  }

  for (let kind = schedule.next().value; landed.length < faults && !isStalled();) {
    if (!(await tryStrike(kind))) continue;
    landed.push({ kind, at: Date.now() });
    kind = schedule.next().value;
  }
  await Promise.all(aftermaths);
  return landed;
}

async function collect(sql, folder) {
  const ledger = join(folder, "ledger.jsonl");
  const [found] = await sql(`select
    (select json_agg(json_build_object('taskId', task_id, 'status', status, 'round', round, 'head', head,
      'corrections', json_build_object('qa', qa_corrections, 'secops', secops_corrections),
      'blockedOrigin', blocked_origin, 'waitingOn', waiting_on,
      'hasRow', exists (select from engine.gate_states g where (g.project_id, g.task_id) = (t.project_id, t.task_id))))
      from engine.tasks t) as tasks,
    (select json_agg(json_build_object('taskId', task_id, 'seq', seq, 'at', floor(extract(epoch from at) * 1000),
      'type', type, 'round', round, 'head', head, 'gate', gate, 'status', status, 'data', data) order by seq)
      from engine.events) as events`);
  const lines = existsSync(ledger) ? readFileSync(ledger, "utf8").split("\n").slice(0, -1) : [];
  return {
    tasks: found.tasks ?? [],
    events: found.events ?? [],
    ledger: lines.map((line) => JSON.parse(line)),
  };
}
