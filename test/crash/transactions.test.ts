import { describe, expect, it } from "vitest";
import { commitOf, openCluster, PASSED, SHORT_HEARTBEAT } from "../support/cluster.ts";
import { fail, pass, verdictsOf } from "../support/fleet.ts";
import { eventsIn } from "../support/postgres-proxy.ts";

/** The events that each transaction writes, for a task that SecOps rejects once. */
const LIFE = [
  "submitted claimed",
  "checked",
  "verdict claimed",
  "verdict correction claimed",
  "delivered",
  "claimed",
  "checked",
  "verdict claimed",
  "verdict",
];

/** Takes a task through LIFE, killing its worker at one moment of transaction number `index`. */
async function live(moment, index) {
  const scan = ({ head }) => (head === "v1" ? fail() : pass());
  const cluster = await openCluster({ checks: { scan } });
  const proxy = await cluster.proxy();
  const victim = await cluster.start(proxy.env);
  const written = [];
  const held = proxy.hold(({ sent, isCommit }) => {
    if (moment === "before" && written.length === index && sent.includes('["shop","42"]')) return "request";
    if (!isCommit || eventsIn(sent).length === 0) return undefined;
    written.push(eventsIn(sent).join(" "));
    return moment !== "before" && written.length > index && (moment === "inside" ? "request" : "answer");
  });

  async function drive() {
    await cluster.sql("select engine.submit('shop', '42', 'v1')");
    await cluster.until("select from engine.events where type = 'delivered'");
    await cluster.submit("v2");
    return cluster.settled();
  }
  const [task] = await Promise.all([drive(), held.then(victim.kill).then(() => cluster.startLocal())]);
  return { ...cluster, task, written };
}

describe("SIGKILL at each transaction of a task's life", { timeout: 240_000 }, () => {
  it.each(["before", "inside", "after"])("%s it, costs no verdict and adds none", async (moment) => {
    const lives = await Promise.all(LIFE.map((_, index) => live(moment, index)));
    for (const [index, { task, written, runsOf, events, sql }] of lives.entries()) {
      const at = `${moment} transaction ${index + 1} (${LIFE[index]})`;
      expect(written, at).toEqual(LIFE.slice(0, moment === "before" ? index : index + 1));
      expect(task, at).toMatchObject({
        status: "awaiting_user",
        head: "v2",
        corrections: { qa: 0, secops: 1 },
      });
      expect(verdictsOf(task), at).toEqual([
        "1 qa approved",
        "1 secops changes_requested",
        "2 qa approved",
        "2 secops approved",
      ]);
      const [{ id }, ...extra] = await events("correction");
      expect(extra, at).toEqual([]);
      expect(new Set(runsOf("agent").map(({ correction }) => correction.id)), at).toEqual(new Set([id]));
      expect(await sql("select * from engine.gate_states"), at).toEqual([]);

      // Only the work whose result the lost transaction carried is done again.
      const lost = moment === "after" || LIFE[index].match(/^(submitted|claimed)/) ? 0 : 1;
      expect(
        ["lint", "tests", "scan", "agent"].flatMap((name) => runsOf(name)),
        at,
      ).toHaveLength(7 + lost);
    }
  });
});

describe("a commit whose answer is lost", () => {
  it.each(["claimed", "checked", "verdict"])("counts once, when it wrote the event %s", async (type) => {
    const cluster = await openCluster();
    const proxy = await cluster.proxy();
    // This makes the worker compare what it runs with what it holds every second.
    await cluster.start({ ...proxy.env, GATE_RESCUE_STALE_AFTER_SECONDS: "3" });
    const held = proxy.hold(commitOf(type, "answer"));
    await cluster.submit();
    await held;
    proxy.cut();

    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
    for (const name of ["lint", "tests", "scan"]) expect(cluster.runsOf(name)).toHaveLength(1);
    expect(await cluster.events("checked")).toHaveLength(1);
    expect(await cluster.sql("select from engine.v_check_runs")).toHaveLength(3);
    expect(await cluster.sql("select * from engine.v_rescues")).toEqual([]);
  });
});

it("a worker that is frozen inside a transaction loses its locks, and its verdict with them", async () => {
  const tests = ({ taskId, count }) => (taskId === "42" && count === 1 ? fail() : pass());
  const cluster = await openCluster({ checks: { tests } });
  const proxy = await cluster.proxy();
  const zombie = await cluster.start({ ...proxy.env, ...SHORT_HEARTBEAT });
  const held = proxy.hold(commitOf("verdict", "request"));
  await cluster.submit();
  const { release } = await held;
  zombie.child.kill("SIGSTOP");
  const peer = await cluster.startLocal();
  expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
  await peer.stop();

  release();
  zombie.child.kill("SIGCONT");
  await cluster.submit("v1", "next");
  expect(verdictsOf(await cluster.settled("next"))).toEqual(PASSED);
  expect(await cluster.status()).toMatchObject({ status: "awaiting_user", corrections: { qa: 0 } });
  expect(await cluster.events("verdict")).toHaveLength(2);
});
