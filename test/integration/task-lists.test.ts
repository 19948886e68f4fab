import { expect, it } from "vitest";
import { act } from "../../src/operations/actions.ts";
import { countTasks, getActivity, hasWorkers, listRescues } from "../../src/operations/overview.ts";
import { listTasks } from "../../src/store/read-tasks.ts";
import { CUSTOM_POLICY, fail, KEY, pass } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { ADMIN, openServer } from "../support/server.ts";

async function start(project = {}) {
  const opened = await openServer();
  await opened.fleet.setProject({ id: "shop", policy: CUSTOM_POLICY, ...project });
  const ids = async (filter) =>
    (await opened.fleet.listTasks(filter)).tasks.map(({ taskId }) => taskId).toSorted();
  return { ...opened, ids };
}

it("searches ids and descriptions in any case, and takes every character as text", async () => {
  const { fleet, ids, as } = await start();
  const descriptions = {
    Cart: "\n Größe für ÉTÉ\r\nmore",
    signs: String.raw`100% a_b c\d (e) [f] g.* ^h$`,
    nul: "x\0y",
    long: "z".repeat(300),
    plain: undefined,
  };
  for (const [taskId, description] of Object.entries(descriptions))
    await fleet.submit({ ...KEY, taskId, head: "v1", description });
  for (const search of ["cAR", "été", "GRÖßE", "more"])
    expect(await ids({ search }), search).toEqual(["Cart"]);
  for (const search of ["%", "_", "\\", "c\\d", "(e", "[f]", ".*", "^h$"])
    expect(await ids({ search }), search).toEqual(["signs"]);
  expect(await ids({ search: "\0" })).toEqual(["nul"]);
  expect(await ids({ search: "" })).toHaveLength(5);

  const titles = (await fleet.listTasks()).tasks.map(({ taskId, title }) => [taskId, title]);
  expect(Object.fromEntries(titles)).toMatchObject({
    Cart: "Größe für ÉTÉ",
    long: `${"z".repeat(199)}…`,
    plain: null,
  });
  const viewer = await as("viewer");
  expect((await viewer("GET /v1/tasks?search=100%25")).json.tasks).toMatchObject([{ taskId: "signs" }]);
  expect((await viewer(`GET /v1/tasks?search=${"z".repeat(200)}`)).json.tasks).toHaveLength(1);
  expect((await viewer(`GET /v1/tasks?search=${"z".repeat(201)}`)).status).toBe(400);
});

it("finds a task by its branch, and by the start of its head, its landed commit or a rejected one", async () => {
  const repository = makeRepository();
  const { fleet, ids, app } = await start({ repo: repository.path });
  const rejected = repository.commitOn("feature/Till", { "a.txt": "1" });
  await fleet.startWorker({ checks: { tests: () => fail(), scan: pass } });
  await fleet.submit({ ...KEY, head: "feature/Till" });
  await fleet.wait(KEY);
  const head = repository.commitOn("feature/Till", { "a.txt": "2" });
  await fleet.submit({ ...KEY, head: "feature/Till" });
  const commit = "f00d".repeat(10);
  await act(app, KEY, { type: "landing", round: 2, head, news: { type: "landed", baseTip: commit, commit } });
  for (const search of ["e/till", rejected.slice(0, 8), head.toUpperCase(), "f00df00d"])
    expect((await fleet.listTasks({ search })).tasks, search).toMatchObject([{ branch: "feature/Till" }]);
  expect(await ids({ search: head.slice(5, 20) })).toEqual([]);
});

it("lists waived passes from their own index", async () => {
  const { fleet, ids, sql, app } = await start();
  await fleet.submit({ ...KEY, head: "v1" });
  for (const gate of ["qa", "secops"]) await fleet.override({ ...KEY, head: "v1", gate, reason: "Known." });
  await sql(`insert into engine.tasks
    select (jsonb_populate_record(t, jsonb_build_object('task_id', 'clean-' || n, 'state', t.state - 'waivers'))).*
    from engine.tasks t, generate_series(1, 2000) n`);
  await sql("analyze engine.tasks");
  expect(await ids({ waived: true })).toEqual(["42"]);
  expect(await ids({ waived: true, status: "awaiting_user" })).toEqual(["42"]);

  let plan;
  const explaining = {
    async executeForArrays(text, values) {
      plan = await app.store.db.executeForArrays(`explain ${text}`, values);
      return { rows: [] };
    },
  };
  await listTasks(explaining, {
    projectId: null,
    statuses: ["awaiting_user"],
    waived: true,
    after: null,
    limit: 50,
  });
  expect(JSON.stringify(plan.rows)).toContain("tasks_waived");
});

it("counts rescues beyond the 20 that it lists, and shows an unregistered project only by name", async () => {
  const { fleet, app, sql } = await start();
  await fleet.submit({ ...KEY, head: "v1" });
  await fleet.override({ ...KEY, head: "v1", reason: "To have a verdict." });
  await sql(`insert into engine.events (project_id, task_id, seq, at, type, round, head, gate, status, data)
    select 'shop', '42', 100 + n, now() - n * interval '7 hours', 'taken_over', 1, 'v1', 'qa', 'awaiting_qa',
      jsonb_build_object('worker', 'w' || n, 'reason', 'worker_died') from generate_series(1, 30) n`);
  const { rescues } = await listRescues(app, ADMIN, {});
  expect([rescues.length, rescues[0].workerId]).toEqual([20, "w1"]);

  const figures = async (filter) => ({
    listed: (await fleet.listTasks(filter)).tasks.length,
    counted: (await countTasks(app, ADMIN, filter)).get("awaiting_secops"),
    verdicts: (await getActivity(app, ADMIN, filter)).buckets.reduce(
      (sum, { verdicts }) => sum + verdicts,
      0,
    ),
    rescues: (await listRescues(app, ADMIN, filter)).total,
  });
  const all = { listed: 1, counted: 1, verdicts: 1, rescues: 23 };
  expect(await figures({})).toEqual(all);
  await sql("update engine.projects set registered = false");
  expect(await figures({})).toEqual({ listed: 0, counted: 0, verdicts: 0, rescues: 0 });
  expect(await figures({ projectId: "shop" })).toEqual(all);
});

it("tells a reader of one project whether any worker is alive", async () => {
  const { fleet, app } = await start();
  const isAlive = () => hasWorkers(app, { name: "someone", role: "viewer", projectId: "shop" });
  expect(await isAlive()).toBe(false);
  const worker = await fleet.startWorker();
  expect(await isAlive()).toBe(true);
  await worker.stop();
  await expect.poll(isAlive).toBe(false);
});
