import { setMaxListeners } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import pg from "pg";
import { startPostgres } from "../support/postgres-server.ts";
import { openAuthors } from "./authors.ts";
import { readHolders } from "./faults.ts";
import { startMember } from "./members.ts";
import { randomStream } from "./random.ts";
import { openTraps } from "./traps.ts";

const WORKERS = 4;
/** With no task moving for this long, the run ends and the checker says which are stuck. */
const PATIENCE_MS = 45_000;

/**
 * Runs a workload under faults, on a Postgres of its own. Returns the evidence for the checker.
 * A workload has `trapped` tasks, which pass the traps, and `plain` ones, which give the other faults work to hit.
 */
export async function runChaos(openWorkload, { build, folder, sandbox, ...options }) {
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
  // Every open task listens for the end.
  setMaxListeners(0, ending.signal);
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
  const authors = openAuthors({ ...scene, fleet });
  const workload = await openWorkload({ ...scene, seed: options.seed, fleet, authors }, options);
  const { plain, trapped, path = process.env.PATH, checks = [] } = workload;
  const members = await Promise.all(
    Array.from({ length: WORKERS }, () =>
      startMember({ ...scene, library, home, sandbox, url, path, checks }),
    ),
  );
  const isStalled = () => Date.now() - authors.movedAt > PATIENCE_MS;
  try {
    const landed = await inflict({ ...scene, members, workload, isStalled }, options);
    if (landed.length < options.faults)
      complaints.push(`The fleet stood still after ${landed.length} faults.`);
    while (plain.open + trapped.open > 0 && !isStalled()) await sleep(50);
    const [own, entered, { submissions }] = [await workload.readEvidence(), traps.entered(), authors];
    return { ...own, entered, submissions, landed, complaints, ...(await collect(sql, folder)) };
  } finally {
    ending.abort();
    await Promise.all([...members.map((member) => member.close()), fleet.close(), pool.end()]);
    await server.remove();
  }
}

/** Lets the tasks in at the pace of the faults, so that each fault meets work in flight. Returns those that landed. */
async function inflict(scene, { seed, faults }) {
  const { members, workload, traps, sql, isStalled } = scene;
  const { plain, trapped } = workload;
  const random = randomStream(seed, "faults");
  const schedule = workload.schedule(randomStream(seed, "schedule"));
  const landed = [];
  const aftermaths = [];
  const soundMembers = () => members.filter(({ id, struck }) => id && !struck);

  async function pickBusyMember() {
    const holders = await readHolders(sql).catch(() => []);
    return random.pick(soundMembers().filter(({ id }) => holders.includes(id)));
  }

  /** Keeps tasks coming until the trap has caught one. */
  async function awaitCaughtMember(trap, stage) {
    for (const giveUpAt = Date.now() + 3 * PATIENCE_MS; !trap.caughtPid() && !isStalled(); await sleep(20)) {
      if (Date.now() > giveUpAt) throw new Error(`Tasks move, but none reaches the stage "${stage}".`);
      if (trapped.open < 2) trapped.start();
    }
    return soundMembers().find(({ child }) => child.pid === trap.caughtPid());
  }

  async function tryStrike({ kind, stage }) {
    const admitted = [plain, trapped].map((tasks) =>
      tasks.admit(Math.ceil((tasks.total * (landed.length + 1)) / faults)),
    );
    await sleep(random.between(20, 200));
    // One is always left to take over.
    if (admitted.includes(false) || soundMembers().length < 2) return false;

    const trap = stage && traps.arm(stage);
    const member = await (trap ? awaitCaughtMember(trap, stage) : pickBusyMember());
    const hit = member && (await workload.faults[kind].strike({ ...scene, member, trap, random }));
    if (!hit) {
      if (trap) trap.release();
      else plain.admit(plain.started + 1);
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
      'blockedOrigin', blocked_origin, 'waitingOn', waiting_on, 'landedAs', landed_as,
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
