import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { forEachProject } from "../../src/operations/each-project.ts";
import { setProject } from "../../src/operations/projects.ts";
import { makeRules, saveProject } from "../../src/store/rules.ts";
import { CUSTOM_POLICY, KEY, latch, openFleet, pass } from "../support/fleet.ts";
import { openLanding } from "../support/landing.ts";
import { startReceiver } from "../support/receiver.ts";
import { makeRepository } from "../support/repository.ts";
import { EXTERNAL_POLICY } from "../support/scenes.ts";
import { ADMIN, clientOf, openServer } from "../support/server.ts";

const SHOP = { id: "shop", policy: EXTERNAL_POLICY };
const PROJECT = "/v1/projects/shop";

/** The tables that still hold something of the project `shop`. Any table with a `project_id` counts. */
async function leftOfShop(sql) {
  const tables = await sql(`select table_name as name from information_schema.columns
    where table_schema = 'engine' and column_name = 'project_id' and table_name not like 'v\\_%'`);
  const selects = tables.map(
    ({ name }) => `select '${name}' as name from engine.${name} where project_id = 'shop'`,
  );
  selects.push(`select name from engine_jobs.job where data->>'projectId' = 'shop' and state <= 'active'`);
  return (await sql(`${selects.join(" union ")} order by 1`)).map(({ name }) => name);
}

/** A worker that is stopped during its chores logs that as an error, whatever became of the project. */
const errorsIn = (logs) => logs.filter(({ level, err }) => level >= 50 && err?.type !== "Interrupted");

describe("setting a project", () => {
  it("keeps its repository unless another, or none, is given", async () => {
    const { fleet } = await openFleet();
    const { path } = makeRepository();
    await fleet.setProject({ ...SHOP, repo: path });
    const needy = { ...EXTERNAL_POLICY, secops: [{ name: "secrets", type: "secrets" }] };
    for (const policy of [needy, EXTERNAL_POLICY]) {
      await fleet.setProject({ id: "shop", policy });
      expect(await fleet.showProject({ id: "shop" })).toMatchObject({ repo: path, policy });
    }
    await expect(fleet.setProject({ id: "shop", repo: null, policy: needy })).rejects.toThrow(
      "needs a repository",
    );
    await fleet.setProject({ ...SHOP, repo: null });
    expect(await fleet.listProjects()).toMatchObject([{ repo: null }]);
  });

  it("does not undo a move of the repository that came while it checked the old one", async () => {
    const { fleet, app } = await openServer();
    const [old, moved] = [makeRepository().path, makeRepository().path];
    await fleet.setProject({ ...SHOP, repo: old });
    const open = app.repository.bind(app);
    vi.spyOn(app, "repository").mockImplementationOnce(async (...args) => {
      await fleet.setProject({ ...SHOP, repo: moved });
      return open(...args);
    });
    await setProject(app, ADMIN, { id: "shop", policy: CUSTOM_POLICY });
    expect(await fleet.listProjects()).toMatchObject([{ repo: moved, policy: CUSTOM_POLICY }]);
  });

  it("registers a repository that `run` had left out of the lists and chores", async () => {
    const { fleet, app, as } = await openServer();
    const { policy } = await fleet.setProject(SHOP);
    for (const id of ["shop", "local"])
      await saveProject(app.store.db, { id, rules: makeRules(null, policy), registered: false });
    const attended = [];
    await forEachProject(app, "failed", new AbortController().signal, async ({ id }) => attended.push(id));
    expect(attended).toEqual(["shop"]);
    expect((await (await as("admin"))("GET /v1/projects")).json.projects).toMatchObject([{ id: "shop" }]);

    await fleet.setProject({ ...SHOP, id: "local" });
    expect(await fleet.listProjects()).toMatchObject([{ id: "local" }, { id: "shop" }]);
  });
});

describe("removing a project", () => {
  it("is refused while tasks are open, and then takes all of the project and nothing of another", async () => {
    const { fleet, sql, as } = await openServer();
    for (const id of ["shop", "blog"]) await fleet.setProject({ ...SHOP, id });
    const ids = ["1", "2", "3", "4", "5", "6", "7"];
    for (const taskId of ids) await fleet.submit({ projectId: "shop", taskId, head: "v1" });
    await fleet.submit({ projectId: "blog", taskId: "1", head: "v1" });
    const [ofShop, ofBlog] = [await as("viewer", "shop"), await as("viewer", "blog")];

    await expect(fleet.removeProject({ id: "shop" })).rejects.toMatchObject({
      code: "conflict",
      message: expect.stringContaining("7 open tasks: 1, 2, 3, 4, 5 and 2 more"),
    });
    expect(await fleet.showProject({ id: "shop" })).toMatchObject({ openTasks: 7 });
    for (const taskId of ids) await fleet.cancel({ projectId: "shop", taskId });
    expect(await fleet.removeProject({ id: "shop" })).toEqual({ id: "shop", cancelled: [], pushing: [] });
    expect(await leftOfShop(sql)).toEqual([]);
    await expect(fleet.removeProject({ id: "shop" })).rejects.toMatchObject({ code: "not_found" });
    expect((await ofBlog("GET /v1/tasks")).json.tasks).toMatchObject([{ status: "awaiting_qa" }]);

    // This one was made just as the project went.
    await sql("update engine.tokens set project_id = 'shop'");
    await fleet.setProject(SHOP);
    for (const call of [ofShop, ofBlog]) expect((await call("GET /v1/tasks")).status).toBe(401);
    expect(await fleet.submit({ projectId: "shop", taskId: "1", head: "v1" })).toMatchObject({ round: 1 });
  });

  it("with force, stops running checks and tells receivers and those who wait", async () => {
    const { fleet, sql, logs } = await openFleet();
    const receiver = await startReceiver();
    await fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, notify: [receiver.target] } });
    const [started, stopped] = [latch(), latch()];
    function tests({ signal }) {
      signal.addEventListener("abort", () => stopped.resolve(pass()));
      started.resolve();
      return stopped;
    }
    const worker = await fleet.startWorker({ checks: { tests, scan: pass } });
    await fleet.submit({ ...KEY, head: "v1" });
    await started;
    const waiting = fleet.wait(KEY);

    expect(await fleet.removeProject({ id: "shop", force: true })).toMatchObject({ cancelled: ["42"] });
    await stopped;
    expect((await waiting).status).toBe("cancelled");
    expect(receiver.accepted.at(-1).type).toBe("task.cancelled");
    expect(await fleet.rescue()).toMatchObject({ rescued: [], problems: [] });
    await worker.stop();
    expect(await leftOfShop(sql)).toEqual([]);
    expect(errorsIn(logs)).toEqual([]);
  });

  it("counts a pending submission as open, and with force refuses it for good", async () => {
    const { fleet, sql } = await openFleet();
    await fleet.setProject(SHOP);
    await sql("select engine.submit('shop', '42', 'v1')");
    await expect(fleet.removeProject({ id: "shop" })).rejects.toThrow("1 open task: 42.");
    await fleet.removeProject({ id: "shop", force: true });
    await fleet.setProject(SHOP);
    await fleet.startWorker();
    await expect.poll(() => leftOfShop(sql)).toEqual(["submissions"]);
    await expect(fleet.wait(KEY)).rejects.toThrow("was refused. The project was removed.");
  });

  it.each([false, true])("sees a submission whose transaction was still open (force: %s)", async (force) => {
    const { fleet, sql, database } = await openFleet();
    await fleet.setProject(SHOP);
    const tx = new pg.Client({ connectionString: database.directUrl });
    await tx.connect();
    onTestFinished(() => tx.end());
    await tx.query("begin");
    await fleet.submit({ ...KEY, head: "v1" }, { tx });
    await fleet.setProject(SHOP);

    const removal = fleet.removeProject({ id: "shop", force }).catch((error) => error);
    await expect
      .poll(() =>
        sql("select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"),
      )
      .toHaveLength(1);
    await tx.query("commit");
    expect(await removal).toMatchObject(force ? { cancelled: ["42"] } : { code: "conflict" });
    const kept = force ? [] : ["events", "gate-qa", "gate_states", "tasks"];
    expect((await leftOfShop(sql)).filter((name) => name !== "task_locks").toSorted()).toEqual(kept);
  });

  it("leaves no task behind while submissions keep coming", async () => {
    const { fleet, sql, logs, database } = await openFleet();
    const other = await openFleet({ database });
    await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
    const worker = await fleet.startWorker({ concurrency: 8, checks: { tests: pass, scan: pass } });
    let count = 0;
    async function keepSubmitting() {
      for (;;) await fleet.submit({ projectId: "shop", taskId: String(count++), head: "v1" });
    }
    const refusals = Array.from({ length: 8 }, () => keepSubmitting().catch(({ code }) => code));
    await expect.poll(() => count).toBeGreaterThan(40);

    await other.fleet.removeProject({ id: "shop", force: true });
    expect(new Set(await Promise.all(refusals))).toEqual(new Set(["not_found"]));
    await worker.stop();
    expect(await leftOfShop(sql)).toEqual([]);
    expect(errorsIn(logs)).toEqual([]);
  });

  it("with force, gives up on a push that does not end, and names its task", async () => {
    const landing = await openLanding();
    const { fleet, sql, logs, states, shared } = landing;
    const stuck = `touch ${shared}/pushing; while [ -e ${shared}/pushing ] && [ ! -e ${shared}/go ]; do sleep 0.1; done`;
    const worker = await landing.queue({ a: { "a.txt": "1" } }, () => landing.hook("pre-receive", stuck));
    onTestFinished(() => writeFileSync(join(shared, "go"), ""));
    await expect.poll(() => existsSync(join(shared, "pushing"))).toBe(true);
    expect(await states()).toEqual(["a pushing"]);

    expect(await fleet.removeProject({ id: "shop", force: true })).toEqual({
      id: "shop",
      cancelled: [],
      pushing: ["a"],
    });
    expect(await fleet.rescue()).toMatchObject({ rescued: [], problems: [] });
    await worker.stop();
    expect(await leftOfShop(sql)).toEqual([]);
    expect(errorsIn(logs)).toEqual([]);
  });
});

describe("projects over HTTP", () => {
  it("are set, shown and removed", async () => {
    const { fleet, as } = await openServer();
    const [admin, viewer, { path }] = [await as("admin"), await as("viewer"), makeRepository()];
    const put = (body) => admin(`PUT ${PROJECT}`, { policy: EXTERNAL_POLICY, ...body });
    expect((await put({ repo: path })).json).toMatchObject({ ...SHOP, repo: path });
    expect((await put({ policy: JSON.stringify(CUSTOM_POLICY) })).json).toMatchObject({
      repo: path,
      policy: CUSTOM_POLICY,
    });
    expect((await put({ repo: "." })).json.detail).toContain("must be a URL or an absolute path");
    for (const bad of [{ repo: "" }, { policy: undefined }, { policy: { qa: 1 } }, { id: "blog" }])
      expect((await put(bad)).status, JSON.stringify(bad)).toBe(400);
    expect((await put({ repo: null })).json.repo).toBeNull();

    await fleet.submit({ ...KEY, head: "v1" });
    const shown = { id: "shop", repo: null, registered: true, openTasks: 1, updatedAt: expect.any(String) };
    expect((await viewer(`GET ${PROJECT}`)).json).toEqual(shown);
    expect((await admin(`GET ${PROJECT}`)).json).toMatchObject({ ...shown, policy: EXTERNAL_POLICY });
    expect((await admin(`POST ${PROJECT}`)).headers.get("allow")).toBe("GET, HEAD, PUT, DELETE");

    for (const [query, status] of [
      ["", 409],
      ["?force=false", 409],
      ["?force=yes", 400],
      ["?force=true", 200],
      ["", 404],
    ])
      expect((await admin(`DELETE ${PROJECT}${query}`)).status, query).toBe(status);
    expect((await admin(`GET ${PROJECT}`)).status).toBe(404);
  });

  it("are changed by a session only from the dashboard itself", async () => {
    const { as, url } = await openServer();
    const cookie = (await (await as("admin"))("POST /sign-in")).headers.get("set-cookie").split(";")[0];
    for (const [method, body] of Object.entries({ PUT: { policy: EXTERNAL_POLICY }, DELETE: undefined })) {
      const send = async (headers) => (await clientOf(url)(`${method} ${PROJECT}`, body, { headers })).status;
      expect(await send({ cookie }), method).toBe(403);
      expect(await send({ cookie, "x-requested-with": "gatefleet" }), method).toBe(200);
    }
  });
});
