import { execFileSync } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { readFleet } from "../fixtures/upgrade/read-fleet.ts";
import { makeDatabase, query } from "../support/database.ts";
import { approve, byTurn, runCommand, startFakeModel } from "../support/fake-model.ts";
import { fail, openFleet, pass, verdictsOf } from "../support/fleet.ts";
import { startReceiver } from "../support/receiver.ts";
import { clientOf, openServer } from "../support/server.ts";
import { temporaryFolder } from "../support/temporary.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures/upgrade");
const RELEASES = readdirSync(FIXTURES).filter((name) => !name.endsWith(".ts"));
/** How long ago the old release stopped. The tick and the short retries have fallen due since then. */
const DOWNTIME_MS = 6 * 60_000;

/** Moves every time by whole seconds. The bounds of pg-boss's daily partitions stay, since their names do. */
function shiftTimes(text, seconds) {
  return text.replace(
    /FOR VALUES FROM .*|(\d{4}-\d\d-\d\d)([ T])(\d\d:\d\d:\d\d)/g,
    (all, day, gap, time) => {
      if (!day) return all;
      const shifted = new Date(Date.parse(`${day}T${time}Z`) + seconds * 1000);
      return shifted.toISOString().slice(0, 19).replace("T", gap);
    },
  );
}

/** Restores what a release wrote, with its repository, receiver and model, and opens it with today's code. */
async function upgradeFrom(release, beforeOpening = async () => {}) {
  const read = (name) => readFileSync(join(FIXTURES, release, name), "utf8");
  const [database, receiver, repository] = [await makeDatabase(), await startReceiver(), temporaryFolder()];
  const model = await startFakeModel(byTurn(runCommand("cat sum.js"), approve()));
  execFileSync("git", ["init", "--quiet", "--bare", "--initial-branch=main", repository]);
  execFileSync("git", ["-C", repository, "fast-import", "--quiet"], {
    input: read("repository.fast-import"),
  });

  // Roles belong to the whole server, which other tests share.
  const suffix = randomBytes(4).toString("hex");
  const ageMs = Date.now() - Date.parse(JSON.parse(read("expected.json")).writtenAt);
  const localize = (text) =>
    shiftTimes(text, Math.round((ageMs - DOWNTIME_MS) / 1000))
      .replaceAll("{{repository}}", repository)
      .replaceAll("{{receiver}}", receiver.target.url)
      .replaceAll("{{model}}", model.settings().baseUrl)
      .replace(/gatefleet_(reader|submitter)/g, `$1_${suffix}`);
  await database.sql(`create role reader_${suffix}; create role submitter_${suffix}`);
  await database.sql(localize(read("database.sql")));

  const as = (role) => (text) => query(`${database.directUrl}?options=-c%20role%3D${role}_${suffix}`, text);
  const { token, fleet: before } = JSON.parse(localize(read("expected.json")));
  await beforeOpening(database);
  const opened = await openFleet({ database });
  return { ...opened, token, before, receiver, model, reader: as("reader"), submitter: as("submitter") };
}

const keyOf = (name) => ({ projectId: name.split("/")[0], taskId: name.split("/")[1] });

/** Starts a worker with every function. `calls` gathers, for each task, those that it called. */
async function startWorker(fleet) {
  const [calls, running, mostAtOnce] = [{}, {}, {}];
  const check =
    (name) =>
    async ({ projectId, taskId, head }) => {
      (calls[`${projectId}/${taskId}`] ??= []).push(name);
      running[projectId] = (running[projectId] ?? 0) + 1;
      mostAtOnce[projectId] = Math.max(mostAtOnce[projectId] ?? 0, running[projectId]);
      await sleep(20);
      running[projectId] -= 1;
      return head.startsWith(`${name}-failed`) ? fail() : pass();
    };
  const corrections = [];
  await fleet.startWorker({
    concurrency: 8,
    checks: Object.fromEntries(["lint", "tests", "build", "scan"].map((name) => [name, check(name)])),
    agents: {
      async agent(correction, { projectId, taskId }) {
        corrections.push(correction);
        await fleet.submit({ projectId, taskId, head: "fixed" });
      },
    },
  });
  return { calls, corrections, mostAtOnce };
}

async function expectPassed(fleet, names) {
  for (const name of names) {
    expect(await fleet.wait({ ...keyOf(name), timeoutSeconds: 60 }), name).toMatchObject({
      status: "awaiting_user",
    });
  }
}

describe.each(RELEASES)("a database written by %s", (release) => {
  it("opens whole, with its grants and its token", async () => {
    const { fleet, database, before, token, reader, submitter } = await upgradeFrom(release);
    expect(await readFleet(fleet, reader)).toMatchObject(before);
    expect((await fleet.status(keyOf("shop/waived"))).waivers).toMatchObject([
      { gate: "qa", failed: ["tests"], notRun: [] },
    ]);
    const statuses = Object.values(before.tasks).map(({ status }) => status.blocked?.origin ?? status.status);
    const waiting = ["qa", "secops", "correction", "user"].map((name) => `awaiting_${name}`);
    expect(new Set(statuses)).toEqual(
      new Set([...waiting, "cancelled", "policy", "infra", "model", "agent"]),
    );
    expect(await reader("select queued from engine.v_queues where queue = 'gate-rescue'")).toEqual([
      { queued: 1 },
    ]);

    // Only the delivery that the killed worker was sending may need a new job.
    const sweep = await fleet.rescue();
    expect(sweep).toMatchObject({ rescued: [], problems: [] });
    expect(sweep.requeued).toBeLessThanOrEqual(1);

    const views = [
      "tasks",
      "in_flight",
      "queues",
      "workers",
      "rescues",
      "verdicts",
      "gate_stats",
      "approvals",
    ];
    for (const name of [...views.map((view) => `v_${view}`), "events", "gate_states", "submissions"]) {
      await reader(`select * from engine.${name}`);
    }
    const submit = "select engine.submit('shop', 'new', 'good') as id";
    const [{ id }] = await submitter(submit);
    expect(Number(id)).toBeGreaterThan(Number(before.submissions.at(-1).id));
    await submitter(`select engine.submit('shop', 'new', 'good', metadata => '{"chat": 1}')`);
    await expect(reader(submit)).rejects.toThrow("permission denied");
    await expect(reader("select target from engine.v_deliveries")).rejects.toThrow("permission denied");
    await expect(submitter("select from engine.v_tasks")).rejects.toThrow("permission denied");

    const call = clientOf((await openServer({ database })).url, token);
    expect((await call("GET /v1/projects/shop/tasks/passed")).json).toMatchObject(
      before.tasks["shop/passed"].status,
    );
    expect((await call("GET /v1/projects/blog/tasks/with-agent")).status).toBeOneOf([403, 404]);
  });

  it("finishes what was in flight, and leaves the rest as it was", async () => {
    const { fleet, before, receiver, reader } = await upgradeFrom(release);
    expect(before.cycles).toEqual(
      expect.arrayContaining(
        [
          { task_id: "running", subagent: "tests", worker_id: expect.any(String) },
          { task_id: "two-losses", losses: 2 },
          { task_id: "secops-queued", step: "dispatch_pending", next_action: "run_secops" },
          { task_id: "correction-queued", step: "dispatch_pending", next_action: "correct" },
        ].map((cycle) => expect.objectContaining(cycle)),
      ),
    );
    const { calls, corrections, mostAtOnce } = await startWorker(fleet);

    // No check with a recorded result runs again, and neither does a gate that was waived.
    const all = ["lint", "tests", "scan"];
    const expectedCalls = {
      "shop/queued-1": all,
      "shop/queued-2": all,
      "blog/queued-1": all,
      "blog/queued-2": all,
      "shop/by-sql": all,
      "blog/correction-queued": all,
      "shop/running": ["tests", "scan"],
      "shop/retry-due": ["tests", "scan"],
      "mail/delivery-active": ["tests", "scan"],
      "shop/secops-queued": ["scan"],
      "shop/waived": ["scan"],
      "heavy/two-losses": ["build", "scan"],
    };
    await expectPassed(fleet, Object.keys(expectedCalls));
    expect(calls).toEqual(expectedCalls);
    expect(mostAtOnce.blog, "the project's concurrency").toBe(1);
    expect(corrections).toMatchObject([before.tasks["blog/correction-queued"].status.correction]);
    expect(corrections).toMatchObject([
      { prompt: expect.stringContaining(corrections[0].diagnosis), metadata: null },
    ]);
    expect(verdictsOf(await fleet.status(keyOf("shop/waived")))).toEqual([
      "1 qa changes_requested",
      "1 qa overridden",
      "1 secops approved",
    ]);
    await expect.poll(() => fleet.approvals()).toHaveLength(2);

    await expect.poll(() => reader("select id from engine.v_deliveries where state = 'pending'")).toEqual([]);
    for (const task of ["delivery-pending", "delivery-active"]) {
      const owed = before.deliveries
        .filter(({ task_id }) => task_id === task)
        .toSorted((a, b) => a.seq - b.seq);
      const sent = receiver.accepted.filter(({ data }) => data.taskId === task);
      expect(sent.slice(0, owed.length).map(({ id }) => id)).toEqual(owed.map(({ id }) => id));
      expect(sent.map(({ type }) => type)).toEqual([
        "task.awaiting_qa",
        "task.awaiting_secops",
        "task.awaiting_user",
      ]);
    }
    expect(receiver.calls.map(({ data }) => data.metadata)).toEqual(Array(6).fill(null));

    const tick = "select queued, deferred, active from engine.v_queues where queue = 'gate-rescue'";
    await expect.poll(() => reader(tick)).toEqual([{ queued: 0, deferred: 1, active: 0 }]);
    expect(
      await reader(
        "select task_id, reason from engine.v_rescues where kind = 'sweep' and task_id <> 'blocked-agent'",
      ),
    ).toEqual([]);

    const after = await readFleet(fleet, reader);
    for (const [name, task] of Object.entries(before.tasks)) {
      const { events, logs } = after.tasks[name];
      expect(events.slice(0, task.events.length), name).toMatchObject(task.events);
      expect(logs.slice(0, task.logs.length), name).toMatchObject(task.logs);
      const hasMoved = name in expectedCalls || name === "code/queued";
      if (!hasMoved) expect(after.tasks[name], name).toMatchObject(task);
    }
  });

  it("takes the answers that its tasks were waiting for", async () => {
    const { fleet, before, receiver, model } = await upgradeFrom(release);
    const { calls } = await startWorker(fleet);

    await fleet.postResult({ ...keyOf("ci/parked-external"), name: "ci", head: "good", outcome: "passed" });
    await fleet.approve({ id: before.approvals[0].id });
    const retried = ["shop/retry-not-due", "shop/blocked-infra", "shop/capped"];
    for (const name of retried) await fleet.retry(keyOf(name));
    const fixed = ["shop/rejected", "blog/with-agent", "shop/cancelled", "idle/blocked-agent"];
    for (const name of fixed) await fleet.submit({ ...keyOf(name), head: "fixed" });
    await expectPassed(fleet, ["ci/parked-external", "code/parked-approval", ...retried, ...fixed]);

    expect(calls).toMatchObject({
      "ci/parked-external": ["scan"],
      "shop/retry-not-due": ["tests", "scan"],
      "shop/blocked-infra": ["tests", "scan"],
    });
    expect(await fleet.status(keyOf("shop/capped"))).toMatchObject({ head: "good", corrections: { qa: 0 } });
    expect(await fleet.status(keyOf("shop/rejected"))).toMatchObject({ round: 2, corrections: { qa: 1 } });
    expect(model.requests.flatMap(({ results }) => results)).toEqual([expect.stringContaining("a + b")]);

    const { id } = before.deliveries.find(({ state }) => state === "failed");
    await fleet.redeliver({ id });
    await expect.poll(() => receiver.accepted.map((call) => call.id)).toContain(id);
  });
});

it("does not migrate under a living worker of the first release, and keeps such a worker from starting later", async () => {
  const oldHeartbeat = `insert into engine.workers (id, hostname, pid, concurrency, holds_lock, expires_at)
    values ('old', 'host', 1, 2, false, now() + interval '1 hour')`;
  const { sql } = await upgradeFrom("52b70b0", async (database) => {
    await database.sql(oldHeartbeat);
    await expect(openFleet({ database })).rejects.toThrow(/^Workers of gatefleet 0.1 are still running/);
    await database.sql("delete from engine.workers where id = 'old'");
  });
  await expect(sql(oldHeartbeat)).rejects.toThrow('column "format"');
});

it("keeps an application's own function working that is bound to the old engine.submit", async () => {
  const { fleet, sql } = await upgradeFrom("52b70b0", (database) =>
    database.sql(`create function public.ship(task text) returns bigint language sql
      return engine.submit('shop', task, 'good')`),
  );
  await sql("select public.ship('bound')");
  await startWorker(fleet);
  await expectPassed(fleet, ["shop/bound"]);
});

it("leaves registered every project but those that were only ever given to `run`", async () => {
  // `run` names a project by its folder and a hash of its path.
  const suffix = hash("sha256", "/src/café").slice(0, 6);
  const [ran, submittedTo, lookalike] = [`caf--${suffix}`, `used-${suffix}`, "shop-abc123"];
  const { fleet, before } = await upgradeFrom("52b70b0", (database) =>
    database.sql(`insert into engine.rules select 'local', '/src/café', policy from engine.rules limit 1;
      insert into engine.projects values ('${ran}', 'local'), ('${submittedTo}', 'local'), ('${lookalike}', 'local');
      update engine.tasks set project_id = '${ran}', source = 'run' where task_id = 'cancelled';
      update engine.tasks set project_id = '${submittedTo}' where task_id = 'capped'`),
  );
  const idsOf = (projects) => projects.map(({ id }) => id);
  expect(new Set(idsOf(await fleet.listProjects()))).toEqual(
    new Set([...idsOf(before.projects), submittedTo, lookalike]),
  );
  expect(await fleet.showProject({ id: ran })).toMatchObject({ registered: false });
});
