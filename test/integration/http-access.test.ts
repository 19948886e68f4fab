import { randomUUID } from "node:crypto";
import { describe, expect, it, vi } from "vitest";
import { ROLES } from "../../db/schema.ts";
import { ROUTES } from "../../src/http/server.ts";
import { createToken, revokeToken } from "../../src/operations/tokens.ts";
import { KEY } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import {
  awaitApproval,
  EXTERNAL_POLICY,
  failDelivery,
  SCENE_SETTINGS,
  SCENE_WORKER,
} from "../support/scenes.ts";
import { ADMIN as OPERATOR, clientOf, openServer } from "../support/server.ts";

const TASK = "/v1/projects/:project/tasks/:task";
const [ALL, ADMIN, OPEN] = [ROLES, ["admin"], null];

/** Written apart from the product's table, so that a new or widened route fails here until someone decides. */
const ALLOWED = {
  [`POST ${TASK}/submissions`]: ["admin", "agent"],
  [`POST ${TASK}/checks/:name`]: ["admin", "reporter"],
  [`POST ${TASK}/retry`]: ADMIN,
  [`POST ${TASK}/cancel`]: ADMIN,
  [`POST ${TASK}/override`]: ADMIN,
  [`POST ${TASK}/accept`]: ADMIN,
  [`POST ${TASK}/reject`]: ADMIN,
  [`POST ${TASK}/land`]: ADMIN,
  [`GET ${TASK}`]: ALL,
  [`GET ${TASK}/events`]: ALL,
  [`GET ${TASK}/logs`]: ALL,
  "GET /v1/tasks": ALL,
  "GET /v1/queue": ALL,
  "GET /v1/approvals": ALL,
  "POST /v1/approvals/:id/approve": ADMIN,
  "POST /v1/approvals/:id/deny": ADMIN,
  "GET /v1/deliveries": ADMIN,
  "POST /v1/deliveries/:id/redeliver": ADMIN,
  "GET /v1/projects": ALL,
  "GET /v1/projects/:project": ALL,
  "PUT /v1/projects/:project": ADMIN,
  "DELETE /v1/projects/:project": ADMIN,
  "GET /healthz": OPEN,
  "GET /readyz": OPEN,
  "GET /metrics": ALL,
  "GET /openapi.json": ALL,
  "GET /": ALL,
  "GET /tasks": ALL,
  "GET /queue": ALL,
  "GET /tasks/:project/:task/files": ["admin", "viewer"],
  "GET /tasks/:project/:task/lines": ["admin", "viewer"],
  "GET /activity": ALL,
  "GET /fleet": ALL,
  "GET /tasks/:project/:task": ALL,
  "GET /tasks/:project/:task/logs": ALL,
  "POST /sign-in": ALL,
  "POST /sign-out": ALL,
};

const FLEET_WIDE = ["GET /metrics", "PUT /v1/projects/:project", "DELETE /v1/projects/:project"];

const LINES = ROUTES.map(({ method, path }) => `${method} ${path}`);
const fill = (line, values) =>
  line.replace(/:(\w+)/g, (_, name) => ({ task: "42", name: "ci", id: randomUUID(), ...values })[name]);

describe("who may call what", () => {
  it("holds for every route and every role", async () => {
    expect(LINES.toSorted()).toEqual(Object.keys(ALLOWED).toSorted());
    const { fleet, as, url } = await openServer();
    await fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
    await fleet.submit({ ...KEY, head: "v1" });
    // This task stays open, so the project outlives each DELETE.
    await fleet.submit({ ...KEY, taskId: "open", head: "v1" });
    const outcome = async (call, line) => {
      const { status } = await call(fill(line, { project: "shop" }));
      return status === 401 || status === 403 || status >= 500 ? status : "let in";
    };

    for (const scope of [undefined, "shop"]) {
      for (const role of ROLES) {
        const call = await as(role, scope);
        for (const line of LINES) {
          const allowed = (ALLOWED[line]?.includes(role) ?? true) && !(scope && FLEET_WIDE.includes(line));
          expect(await outcome(call, line), `${role} of ${scope}: ${line}`).toBe(allowed ? "let in" : 403);
        }
      }
    }
    for (const stranger of [undefined, "gf_wrong"]) {
      for (const line of LINES)
        expect(await outcome(clientOf(url, stranger), line), line).toBe(ALLOWED[line] ? 401 : "let in");
    }
  });

  it("shows a token for one project nothing of the others, on any route", async () => {
    const { fleet, as, sql } = await openServer(SCENE_SETTINGS);
    const worker = await fleet.startWorker(SCENE_WORKER);
    await fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
    const admin = await as("admin");
    const scoped = await as("admin", "shop");
    const views = LINES.filter((line) => line.startsWith("GET") && !line.includes(":"));
    const look = (call) =>
      Promise.all(views.map(async (line) => (await call(line)).text.replace(/<time.*?<\/time\s*>/gs, "")));
    const before = await look(scoped);

    const approval = await awaitApproval(fleet, { projectId: "hidden-a", taskId: "42" });
    const delivery = await failDelivery(fleet, { projectId: "hidden-b", taskId: "42" });
    await fleet.setProject({ id: "hidden-c", policy: EXTERNAL_POLICY });
    await fleet.submit({ projectId: "hidden-c", taskId: "42", head: "v1" });
    await fleet.override({ projectId: "hidden-c", taskId: "42", head: "v1", reason: "To have a verdict." });
    await worker.stop();
    await sql("delete from engine.gate_states where project_id = 'hidden-c'");
    await fleet.rescue();
    // Every reader is told when no worker is alive.
    await fleet.startWorker();

    expect(await look(scoped)).toEqual(before);
    expect((await look(admin)).filter((text) => text.includes("hidden-"))).toHaveLength(8);
    for (const line of LINES.filter((one) => one.includes(":"))) {
      const id = line.includes("approvals") ? approval.id : delivery.id;
      const absent = randomUUID();
      const [real, unreal] = [
        await scoped(fill(line, { project: "hidden-a", id })),
        await scoped(fill(line, { project: "nothing", id: absent })),
      ];
      expect([403, 404], line).toContain(real.status);
      expect(real.text.replace(id, absent), line).toBe(unreal.text);
    }
    for (const line of views.filter((one) => ALLOWED[one]))
      expect((await scoped(`${line}?project=hidden-a`)).status, line).toBe(403);
    expect(await fleet.approvals()).toHaveLength(1);
  });

  it("lets only an admin submit against another base, or read a policy", async () => {
    const { fleet, as } = await openServer();
    const repository = makeRepository();
    repository.git("branch", "hiding", repository.commitOn("work", { "bad.js": "1" }));
    repository.commitOn("work", { "good.js": "1" });
    await fleet.setProject({ id: "shop", repo: repository.path, policy: EXTERNAL_POLICY });
    const [agent, admin] = [await as("agent"), await as("admin")];
    const submit = (call, base) =>
      call("POST /v1/projects/shop/tasks/42/submissions", { head: "work", base });
    expect((await submit(agent, "hiding")).status).toBe(403);
    expect((await submit(agent, "main")).json.baseBranch).toBe("main");
    expect((await submit(admin, "hiding")).json.baseBranch).toBe("hiding");
    expect((await agent("GET /v1/projects")).json.projects).toEqual([{ id: "shop", repo: repository.path }]);
    expect((await admin("GET /v1/projects")).json.projects[0].policy).toMatchObject(EXTERNAL_POLICY);
  });
});

describe("tokens", () => {
  const cookieOf = ({ headers }) => ({ headers: { cookie: headers.get("set-cookie").split(";")[0] } });

  it("are stored hashed, and end on every replica when revoked, with their sessions and long polls", async () => {
    const first = await openServer();
    const second = await openServer({ database: first.database });
    await first.fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
    await first.fleet.submit({ ...KEY, head: "v1" });
    const { id, token } = await first.as("viewer");
    const call = clientOf(second.url, token);
    const session = cookieOf(await call("POST /sign-in"));
    expect((await clientOf(first.url)("GET /v1/tasks", undefined, session)).status).toBe(200);
    expect(JSON.stringify(await first.sql("select * from engine.tokens"))).not.toContain(token.slice(3));

    const watched = vi.spyOn(second.app.waiters, "watch");
    const poll = call("GET /v1/projects/shop/tasks/42?wait=60");
    await expect.poll(() => watched).toHaveBeenCalled();
    await revokeToken(first.app, OPERATOR, { id });
    await first.fleet.cancel(KEY);
    expect((await poll).status).toBe(401);
    expect((await call("GET /v1/tasks")).status).toBe(401);
    expect((await clientOf(first.url)("GET /v1/tasks", undefined, session)).status).toBe(401);
  });

  it("make a link good for one sign-in and nothing else, until it expires", async () => {
    const { app, url, sql } = await openServer();
    const link = async () =>
      clientOf(url, (await createToken(app, OPERATOR, { role: "admin" }, "link")).token);
    const once = await link();
    expect((await once("GET /v1/tasks")).status).toBe(401);
    const tries = await Promise.all(Array.from({ length: 5 }, () => once("POST /sign-in")));
    const won = tries.filter(({ status }) => status === 200);
    expect(won).toHaveLength(1);
    expect(won[0].headers.get("set-cookie")).toMatch(/HttpOnly; SameSite=Lax$/);

    const late = await link();
    await sql("update engine.tokens set expires_at = now() where kind = 'link'");
    expect((await late("POST /sign-in")).status).toBe(401);
  });
});
