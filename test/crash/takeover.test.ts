import { describe, expect, it } from "vitest";
import { commitOf, hang, hangOnce, openCluster, PASSED, SHORT_HEARTBEAT } from "../support/cluster.ts";
import { fail, pass, verdictsOf } from "../support/fleet.ts";

describe("a worker that is killed", () => {
  it("before any verdict leaves its gate to a peer, which reuses the finished checks", async () => {
    const cluster = await openCluster({ checks: { tests: hangOnce } });
    await Promise.all([cluster.start(), cluster.start()]);
    await cluster.submit();
    const { worker } = await cluster.running("tests");
    expect(await cluster.sql("select gate, step, subagent from engine.gate_states")).toEqual([
      { gate: "qa", step: "in_progress", subagent: "tests" },
    ]);
    await worker.kill();

    const task = await cluster.settled();
    expect(verdictsOf(task)).toEqual(PASSED);
    expect(task.verdicts[0].checks.map(({ name }) => name)).toEqual(["lint", "tests"]);
    expect(cluster.runsOf("lint")).toHaveLength(1);
    expect(await cluster.events("taken_over")).toEqual([{ worker: worker.id, reason: "worker_died" }]);
  });

  it.each([
    { action: "run_secops", tests: pass, next: "scan" },
    { action: "correct", tests: () => fail(), next: "agent" },
  ])("between a verdict and $action leaves exactly that step to do", async ({ action, tests, next }) => {
    const cluster = await openCluster({ checks: { tests } });
    const proxy = await cluster.proxy();
    // It lacks the function for the next step, so it cannot claim that in the verdict's transaction.
    const victim = await cluster.start(proxy.env, ["lint", "tests"]);
    const held = proxy.hold(commitOf("verdict", "answer"));
    await cluster.submit();
    await held.then(victim.kill);
    expect(await cluster.sql("select step, next_action from engine.gate_states")).toEqual([
      { step: "dispatch_pending", next_action: action },
    ]);

    await cluster.startLocal();
    await cluster.until("select where not exists (select from engine.gate_states)");
    expect([cluster.runsOf("tests").length, cluster.runsOf(next).length]).toEqual([1, 1]);
  });

  it("is taken over at once, though the task of one that died before it is locked", async () => {
    const cluster = await openCluster({ checks: { tests: hangOnce } });
    const oneSlot = { GATEFLEET_CONCURRENCY: "1" };
    await Promise.all([cluster.start(oneSlot), cluster.start(oneSlot)]);
    const ids = ["locked", "free"];
    for (const id of ids) await cluster.submit("v1", id);
    const [locked, free] = await Promise.all(ids.map((id) => cluster.running("tests", 1, id)));
    const unlock = await cluster.lock("select from engine.tasks where task_id = 'locked' for update");
    const proxy = await cluster.proxy();
    await cluster.start(proxy.env);
    const releasing = proxy.hold(({ sent }) => sent.includes('["shop","locked"]') && "request");
    await locked.worker.kill();
    (await releasing).release();

    await free.worker.kill();
    await cluster.running("tests", 2, "free");
    await unlock();
    for (const id of ids) expect(verdictsOf(await cluster.settled(id))).toEqual(PASSED);
  });

  it("by a change, again and again, gets that change blocked and not those that ran beside it", async () => {
    const ids = ["guilty", "a", "b"];
    const cluster = await openCluster({ checks: { lint: hang }, env: { GATE_MAX_ATTEMPTS: "3" } });
    for (const id of ids) await cluster.submit("v1", id);
    for (const count of [1, 2]) {
      const worker = await cluster.start();
      const [guilty] = await Promise.all(ids.map((id) => cluster.running("lint", count, id)));
      guilty.finish(pass(), "SIGKILL");
      await worker.ended;
    }

    // One more loss would block any of them. Three workers have room for all, but take one each.
    await Promise.all(ids.map(() => cluster.start()));
    const [guilty, ...innocent] = await Promise.all(ids.map((id) => cluster.running("lint", 3, id)));
    guilty.finish(pass(), "SIGKILL");
    const { blocked, corrections } = await cluster.settled("guilty");
    expect(blocked).toEqual({ origin: "infra", reason: expect.stringMatching(/3 times.*"lint"/) });
    expect(corrections).toEqual({ qa: 0, secops: 0 });
    for (const run of innocent) {
      run.finish(pass());
      expect(verdictsOf(await cluster.settled(run.taskId))).toEqual(PASSED);
    }
  });
});

it("a change is never blocked for workers that other changes killed, however many those are", async () => {
  const cluster = await openCluster({ checks: { lint: hang }, env: { GATE_MAX_ATTEMPTS: "3" } });
  await cluster.submit("v1", "innocent");
  for (const count of [1, 2]) {
    const worker = await cluster.start();
    await cluster.running("lint", count, "innocent");
    await cluster.submit("v1", `killer-${count}`);
    (await cluster.running("lint", 1, `killer-${count}`)).finish(pass(), "SIGKILL");
    await worker.ended;
    await cluster.fleet.cancel({ projectId: "shop", taskId: `killer-${count}` });
  }

  // A third killer is running by the time that the innocent change gets its last attempt.
  const unlock = await cluster.lock("select from engine.tasks where task_id = 'innocent' for update");
  await cluster.submit("v1", "killer-3");
  const worker = await cluster.start();
  const killer = await cluster.running("lint", 1, "killer-3");
  await unlock();
  await cluster.until("select from engine.gate_states where task_id = 'innocent' and worker_id = $1", [
    worker.id,
  ]);
  expect((await cluster.status("innocent")).waitingOn).toContain("to finish its other jobs");
  killer.finish(pass(), "SIGKILL");
  await worker.ended;
  await cluster.fleet.cancel({ projectId: "shop", taskId: "killer-3" });

  // While it runs, its worker takes nothing else.
  await cluster.start();
  const last = await cluster.running("lint", 3, "innocent");
  await cluster.submit("v1", "later");
  await cluster.sql("select engine.submit('shop', 'marker', 'v1')");
  await cluster.until("select from engine.submissions where state = 'applied'");
  expect(cluster.runsOf("lint", "later")).toEqual([]);
  last.finish(pass());
  expect(verdictsOf(await cluster.settled("innocent"))).toEqual(PASSED);
  await cluster.running("lint", 1, "later");
});

describe("a worker that is frozen past its heartbeat", () => {
  it.each([
    { late: pass(), own: fail(), verdicts: ["1 qa changes_requested"] },
    { late: fail(), own: pass(), verdicts: PASSED },
  ])("has its late result ($late.outcome) refused", async ({ late, own, verdicts }) => {
    const cluster = await openCluster({ checks: { tests: hang }, policy: { agent: { type: "external" } } });
    const zombie = await cluster.start({ ...SHORT_HEARTBEAT, LOG_LEVEL: "info" });
    await cluster.submit();
    (await cluster.running("tests")).finish(late, "SIGSTOP");
    await cluster.startLocal();
    const successor = await cluster.running("tests", 2);

    // The gate is still open, so nothing but the attempt tells the two results apart.
    zombie.child.kill("SIGCONT");
    await zombie.printed("result not recorded");
    expect(await cluster.status()).toMatchObject({ status: "awaiting_qa", verdicts: [] });
    await zombie.kill();
    successor.finish(own);
    expect(verdictsOf(await cluster.settled())).toEqual(verdicts);
    expect(await cluster.events("taken_over")).toEqual([{ worker: zombie.id, reason: "worker_silent" }]);
  });
});

describe("a worker that lives", () => {
  it("keeps a check that runs for many heartbeats and past the stale threshold", async () => {
    const env = {
      GATE_HEARTBEAT_SECONDS: "2",
      GATE_RESCUE_STALE_AFTER_SECONDS: "2",
      GATE_RESCUE_INTERVAL_SECONDS: "0.5",
    };
    const cluster = await openCluster({ checks: { tests: hang }, env });
    await Promise.all([cluster.start(), cluster.start()]);
    await cluster.submit();
    const run = await cluster.running("tests");
    await cluster.until("select from engine.sweeps s, engine.tasks t where s.at > t.created_at + '7 s'");
    run.finish(pass());
    expect(await cluster.sql("select * from engine.v_rescues")).toEqual([]);
    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
    expect(cluster.runsOf("tests")).toHaveLength(1);
  });

  it("is not taken for dead when its connections are cut", async () => {
    const cluster = await openCluster({ checks: { tests: hang } });
    const worker = await cluster.start({ PGAPPNAME: "victim" });
    await cluster.submit();
    const run = await cluster.running("tests");
    await cluster.startLocal();
    const [{ at }] = await cluster.sql(`select now()::text as at, count(pg_terminate_backend(pid))
      from pg_stat_activity where application_name = 'victim' and datname = current_database()`);
    await cluster.until(
      `select from engine.v_workers
      where worker_id = $1 and holds_lock and heartbeat_at > $2 and now() > heartbeat_at + '1.5 s'`,
      [worker.id, at],
    );
    expect(await cluster.sql("select * from engine.v_rescues")).toEqual([]);
    run.finish(pass());
    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
    expect(cluster.runsOf("tests")).toHaveLength(1);
  });

  it("stops its own checks once it has been cut off for a whole heartbeat, and works again later", async () => {
    const cluster = await openCluster({ checks: { tests: hangOnce } });
    const proxy = await cluster.proxy();
    await cluster.start({ ...proxy.env, ...SHORT_HEARTBEAT });
    await cluster.submit();
    const run = await cluster.running("tests");
    proxy.stall();
    await expect.poll(() => run.aborted).toBe(true);

    proxy.heal();
    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
    expect(cluster.runsOf("lint")).toHaveLength(1);
    expect(await cluster.events("handed_over")).toHaveLength(1);
  });
});
