import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { HEARTBEAT_MS } from "./members.ts";
import { STAGES } from "./traps.ts";
import { eventsIn } from "../support/postgres-proxy.ts";

/** Resolves with what `promise` gives, or with undefined once the time is up. */
const within = (ms, promise) => Promise.race([promise, sleep(ms, undefined, { ref: false })]);

/** The ids of the workers that run a cycle or serve a landing queue. */
export async function readHolders(sql) {
  const rows = await sql(`select worker_id from engine.gate_states where attempt is not null
    union select worker_id from engine.landing_queues`);
  return rows.map((row) => row.worker_id);
}

/** Waits until peers have taken all that the worker holds. Nobody does while Postgres is coming back. */
export async function takenOver({ member, sql }) {
  await sleep(HEARTBEAT_MS);
  for (const giveUpAt = Date.now() + 10_000; Date.now() < giveUpAt; await sleep(20)) {
    const holders = await readHolders(sql).catch(() => [member.id]);
    if (!holders.includes(member.id)) return;
  }
}

/**
 * Each fault's `strike` is given a worker that is running a cycle. It returns nothing if it missed, and
 * otherwise `{ over }`, a promise of the fault's end. Other faults strike meanwhile. `share` is its frequency.
 * A fault that `picksItsMoment` cannot be aimed at a stage of a repository task.
 */
export const FAULTS = {
  SIGKILL: { share: 4, strike: ({ member }) => ({ over: member.end("SIGKILL") }) },

  SIGTERM: {
    share: 2,
    strike({ member, complain }) {
      async function stop({ id }) {
        const ended = member.end("SIGTERM").then(() => true);
        if (await within(30_000, ended)) return;
        complain(`Worker ${id} was still there 30 s after SIGTERM.`);
        await member.end("SIGKILL");
      }
      return { over: stop(member) };
    },
  },

  SIGSTOP: {
    share: 2,
    strike(scene) {
      const { member, random } = scene;
      member.child.kill("SIGSTOP");
      const frozen = random.chance(0.4) ? sleep(random.between(50, 2 * HEARTBEAT_MS)) : takenOver(scene);
      return { over: frozen.then(() => member.child.kill("SIGCONT")) };
    },
  },

  "SIGSTOP with a result in hand": {
    share: 2,
    picksItsMoment: true,
    async strike(scene) {
      const { child } = scene.member;
      child.send("freeze", () => {});
      const listening = new AbortController();
      const heard = ["message", "exit"].map((name) => once(child, name, { signal: listening.signal }));
      const [answer] = await Promise.race(heard);
      listening.abort();
      return answer?.frozen && { over: takenOver(scene).then(() => child.kill("SIGCONT")) };
    },
  },

  "cut connections": { share: 2, strike: ({ member }) => ({ over: member.proxy.cut() }) },

  "cut at a commit": {
    share: 3,
    picksItsMoment: true,
    async strike({ member: { proxy }, random }) {
      const withhold = random.pick(["request", "answer", "answer"]);
      let armed = true;
      const held = proxy.hold(
        ({ sent, isCommit }) => armed && isCommit && eventsIn(sent).length > 0 && withhold,
      );
      const landed = await within(1000, held);
      armed = false;
      proxy.cut();
      return landed && {};
    },
  },

  partition: {
    share: 1,
    strike({ member: { proxy }, random }) {
      proxy.stall();
      return { over: sleep(random.between(HEARTBEAT_MS / 2, 5 * HEARTBEAT_MS)).then(() => proxy.heal()) };
    },
  },

  "Postgres crash": {
    share: 1,
    async strike({ server, random }) {
      await server.crash();
      await sleep(random.between(0, 2 * HEARTBEAT_MS));
      await server.start();
      return {};
    },
  },

  "deleted jobs": {
    share: 3,
    picksItsMoment: true,
    async strike({ sql }) {
      const deleted = await sql(`delete from engine_jobs.job where id in (
        select id from engine_jobs.job where state <= 'active' order by random() limit 20 for update skip locked)
        returning name`).catch(() => []);
      return deleted.some(({ name }) => !["gate-rescue", "gate-maintenance"].includes(name)) && {};
    },
  },
};

/** Every kind in its share, shuffled, over and over. In each deal, one fault is aimed at each stage. */
export function* scheduleFaults(random) {
  const deck = Object.entries(FAULTS).flatMap(([kind, { share }]) =>
    Array.from({ length: share }, () => kind),
  );
  for (;;) {
    const deal = random.shuffle(deck).map((kind) => ({ kind }));
    const aimable = random.shuffle(deal.filter(({ kind }) => !FAULTS[kind].picksItsMoment));
    for (const [index, stage] of STAGES.entries()) aimable[index].stage = stage;
    yield* deal;
  }
}
