import { describe, expect, it } from "vitest";
import { gatefleet } from "../support/cli.ts";
import { hang, hangOnce, openCluster, PASSED } from "../support/cluster.ts";
import { fail, pass, verdictsOf } from "../support/fleet.ts";

/** Each task is named for the step that its row asks for. */
const STEPS = ["correct", "run_qa", "run_secops"];
const DELETE_JOBS = "delete from engine_jobs.job where name not in ('gate-rescue', 'gate-maintenance')";
const FAST_TICK = { GATE_RESCUE_INTERVAL_SECONDS: "0.5" };

/** Three queued tasks, one at each step, and no worker. */
async function queueEachStep() {
  const tests = ({ taskId }) => (taskId === "correct" ? fail("The total is off.") : pass());
  const cluster = await openCluster({ checks: { tests } });
  const qaOnly = await cluster.startLocal(["lint", "tests"]);
  for (const id of ["correct", "run_secops"]) await cluster.submit("v1", id);
  await cluster.until("select from engine.gate_states where step = 'dispatch_pending' having count(*) = 2");
  await qaOnly.stop();
  await cluster.submit("v1", "run_qa");
  return cluster;
}

async function expectEachRescuedOnce({ sql, until, status, runsOf }, reason) {
  await until("select where not exists (select from engine.gate_states)");
  expect(await sql("select task_id, reason, action from engine.v_rescues order by 1")).toEqual(
    STEPS.map((step) => ({ task_id: step, reason, action: step })),
  );
  for (const id of STEPS) expect(runsOf("tests", id)).toHaveLength(1);
  for (const id of ["run_qa", "run_secops"]) expect(verdictsOf(await status(id))).toEqual(PASSED);
  expect((await status("correct")).corrections).toEqual({ qa: 1, secops: 0 });
  expect(runsOf("agent", "correct").map(({ correction }) => correction.diagnosis)).toEqual([
    expect.stringContaining("The total is off."),
  ]);
}

describe("a row of each step", () => {
  it.each([
    { loss: "job is deleted", reason: "job_lost", damage: DELETE_JOBS },
    {
      loss: "job is dead-lettered",
      reason: "job_lost",
      damage: "update engine_jobs.job set state = 'failed'",
    },
    { loss: "row is missing", reason: "row_missing", damage: "delete from engine.gate_states" },
  ])("is rescued at boot when its $loss", async ({ reason, damage }) => {
    const cluster = await queueEachStep();
    await cluster.sql(damage);
    await cluster.start();
    await expectEachRescuedOnce(cluster, reason);
  });

  it("is rescued by the tick when its job is deleted", async () => {
    const cluster = await queueEachStep();
    await cluster.start(FAST_TICK, []);
    await cluster.sql(DELETE_JOBS);
    await cluster.until("select from engine.v_rescues having count(*) >= 3");
    await cluster.startLocal();
    await expectEachRescuedOnce(cluster, "job_lost");
  });

  it.each([
    { reason: "job_lost", damage: DELETE_JOBS },
    { reason: "row_missing", damage: "delete from engine.gate_states" },
  ])("is rescued once when sweeps race ($reason)", async ({ reason, damage }) => {
    const cluster = await queueEachStep();
    await cluster.sql(damage);
    // Every sweep has found the tasks, and is trying to lock them, before any may act.
    const unlock = await cluster.lock("select from engine.tasks for update");
    const sweeps = ["a", "b", "c"].map((name) =>
      gatefleet(["rescue", "--json"], { env: cluster.settings({ PGAPPNAME: `sweep ${name}` }) }),
    );
    await cluster.until(`select from pg_stat_activity
      where datname = current_database() and application_name like 'sweep %' and query = 'commit'
      having count(distinct application_name) = 3`);
    await unlock();
    expect((await Promise.all(sweeps)).flatMap(({ json }) => json.rescued)).toHaveLength(3);
    await cluster.startLocal();
    await expectEachRescuedOnce(cluster, reason);
  });

  it("is not stale while its job is queued, however old", async () => {
    const { sql, fleet } = await queueEachStep();
    await sql("update engine.gate_states set updated_at = now() - interval '30 days'");
    expect(await fleet.rescue()).toEqual({ rescued: [], requeued: 0, problems: [] });
  });
});

describe("a running cycle", () => {
  it("is left to its living worker when its job is deleted", async () => {
    const cluster = await openCluster({ checks: { tests: hang } });
    await cluster.start();
    await cluster.submit();
    const run = await cluster.running("tests");
    await cluster.sql(DELETE_JOBS);
    expect((await cluster.fleet.rescue()).rescued).toEqual([]);
    run.finish(pass());
    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
  });

  it("is taken by the tick once its row is stale, though its worker looks alive", async () => {
    const cluster = await openCluster({ checks: { tests: hangOnce } });
    const hung = await cluster.start();
    await cluster.submit();
    const run = await cluster.running("tests");
    hung.child.kill("SIGSTOP");
    await cluster.start(FAST_TICK);
    await cluster.sql("update engine.gate_states set updated_at = now() - interval '901 seconds'");

    expect(verdictsOf(await cluster.settled())).toEqual(PASSED);
    expect(await cluster.events("rescued")).toEqual([{ reason: "stale", action: "run_qa" }]);
    expect(cluster.runsOf("lint")).toHaveLength(1);
    hung.child.kill("SIGCONT");
    await expect.poll(() => run.aborted).toBe(true);
  });
});

it("submissions whose jobs are lost are applied, in order", async () => {
  const cluster = await openCluster();
  await cluster.sql("select engine.submit('shop', '42', 'v1'); select engine.submit('shop', '42', 'v2')");
  await cluster.sql(DELETE_JOBS);
  await cluster.start();
  expect(await cluster.settled()).toMatchObject({ status: "awaiting_user", head: "v2", round: 2 });
  expect(await cluster.sql("select distinct state from engine.submissions")).toEqual([{ state: "applied" }]);
});

it("malformed rows and jobs are reported, and hold up no other task", async () => {
  const cluster = await openCluster();
  const ids = ["bad-row", "bad-job", "sound"];
  for (const id of [...ids, "bad-task"]) await cluster.submit("v1", id);
  await cluster.sql(`
    update engine.gate_states set step = 'nonsense' where task_id = 'bad-row';
    update engine_jobs.job set data = '[1]' where data->>'taskId' = 'bad-job';
    update engine.tasks set round_state = 'null' where task_id = 'bad-task';
    insert into engine.gate_states (project_id, task_id, gate, step) values ('shop', 'orphan', 'qa', 'in_progress');
    select engine.submit('shop', 'bad-submission', 'v1');
    update engine_jobs.job set data = '7' where name = 'gate-submit'`);
  const worker = await cluster.start(FAST_TICK);

  for (const id of [...ids, "bad-submission"]) expect(verdictsOf(await cluster.settled(id))).toEqual(PASSED);
  expect(
    await cluster.sql("select task_id from engine.v_rescues where task_id <> 'bad-task' order by 1"),
  ).toEqual([{ task_id: "bad-job" }, { task_id: "bad-row" }]);
  for (const text of ["it names no task", "shop/orphan", "in gate-submit failed"]) await worker.printed(text);
  await cluster.until("select from engine.sweeps where problems::text like '%shop/bad-task%'");
});
