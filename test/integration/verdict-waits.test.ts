import { expect, it } from "vitest";
import { CUSTOM_POLICY, fail, KEY, latch, openFleet, pass } from "../support/fleet.ts";

async function openShop() {
  const { fleet, sql } = await openFleet();
  await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
  await fleet.submit({ ...KEY, head: "v1" });
  return {
    fleet,
    sql,
    /** Lets a worker take the task as far as it goes. */
    judge: async (tests, scan = pass) => {
      const worker = await fleet.startWorker({ checks: { tests, scan } });
      await fleet.wait(KEY);
      await worker.stop();
    },
    /** Moves all that has happened into the past. */
    passHours: (hours) => sql("update engine.events set at = at - make_interval(hours => $1)", [hours]),
    hoursWaited: async () => {
      const rows =
        await sql(`select round, gate, verdict, round(wait_seconds / 3600) as hours, wait_seconds < 0 as negative
        from engine.v_verdicts order by at, round, gate`);
      expect(rows.filter(({ negative }) => negative)).toEqual([]);
      return rows.map(({ round, gate, verdict, hours }) => `${round} ${gate} ${verdict} ${hours}`);
    },
  };
}

it("gives an override no wait, and has the next gate wait from it", async () => {
  const { fleet, judge, passHours, hoursWaited } = await openShop();
  await passHours(1);
  await judge(() => fail());
  await passHours(10);
  await fleet.override({ ...KEY, head: "v1", reason: "It is fine." });
  await passHours(2);
  await judge(pass);
  expect(await hoursWaited()).toEqual([
    "1 qa changes_requested 1",
    "1 qa overridden null",
    "1 secops approved 2",
  ]);
});

it("has a retry within a round wait from the retry", async () => {
  const { fleet, judge, passHours, hoursWaited } = await openShop();
  await passHours(1);
  await judge(() => ({ outcome: "broken", reason: "No disk." }));
  await passHours(10);
  await fleet.retry(KEY);
  await passHours(3);
  await judge(pass);
  expect(await hoursWaited()).toEqual(["1 qa approved 3", "1 secops approved 0"]);
});

it("counts only the wait for the first worker, when a second takes the gate from it", async () => {
  const { fleet, judge, passHours, hoursWaited } = await openShop();
  await passHours(1);
  const started = latch();
  function tests({ signal }) {
    started.resolve();
    return new Promise((resolve) => signal.addEventListener("abort", () => resolve(pass())));
  }
  const first = await fleet.startWorker({ checks: { tests, scan: pass } });
  await started;
  await first.stop();
  await passHours(10);
  await judge(pass);
  expect(await hoursWaited()).toEqual(["1 qa approved 1", "1 secops approved 0"]);
});

it("has a round that withdraws a waiver wait from the retry", async () => {
  const { fleet, judge, passHours, hoursWaited } = await openShop();
  await fleet.override({ ...KEY, head: "v1", reason: "It is fine." });
  await judge(pass, () => fail());
  await passHours(10);
  await fleet.retry(KEY);
  await passHours(4);
  await judge(pass);
  expect((await hoursWaited()).slice(2)).toEqual(["2 qa approved 4", "2 secops approved 0"]);
});
