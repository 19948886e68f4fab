import { Validator } from "@seriousme/openapi-schema-validator";
import { describe, expect, it, vi } from "vitest";
import { ROUTES } from "../../src/http/server.ts";
import { CUSTOM_POLICY, fail, KEY, openFleet, pass } from "../support/fleet.ts";
import {
  awaitApproval,
  EXTERNAL_POLICY,
  failDelivery,
  SCENE_SETTINGS,
  SCENE_WORKER,
} from "../support/scenes.ts";
import { openServer } from "../support/server.ts";

const TASK = "/v1/projects/shop/tasks/42";

/** Its `call` also checks each success against the schema that the route publishes. */
async function start(policy = EXTERNAL_POLICY) {
  const opened = await openServer(SCENE_SETTINGS);
  await opened.fleet.setProject({ id: "shop", policy });
  const admin = await opened.as("admin");
  async function call(line, body, init) {
    const response = await admin(line, body, init);
    const route = ROUTES.find(({ method, path }) =>
      new RegExp(`^${method} ${path.replace(/:\w+/g, "[^/?]+")}(\\?|$)`).test(line),
    );
    if (response.status < 300) expect(route.response.safeParse(response.json).error).toBeUndefined();
    return response;
  }
  return { ...opened, call, admin };
}

describe("the HTTP API", () => {
  it("takes a task through a rejection to a pass, with its events and logs", async () => {
    const { fleet, call, admin } = await start(CUSTOM_POLICY);
    const tests = ({ head, log }) => (log(`testing ${head}`), head === "v1" ? fail() : pass());
    await fleet.startWorker({ checks: { tests, scan: pass } });
    expect(await call(`POST ${TASK}/submissions`, { head: "v1" })).toMatchObject({
      status: 202,
      json: { ...KEY, status: "awaiting_qa" },
    });
    expect((await call(`GET ${TASK}?wait=60`)).json).toMatchObject({
      status: "awaiting_correction",
      correction: { gate: "qa" },
    });
    await call(`POST ${TASK}/submissions`, { head: "v2" });
    expect((await call(`GET ${TASK}?wait=60`)).json).toEqual({
      ...(await fleet.status(KEY)),
      status: "awaiting_user",
    });

    const { events } = (await call(`GET ${TASK}/events`)).json;
    expect(events[0]).toMatchObject({ type: "submitted", data: { by: `admin token ${admin.id}` } });
    expect((await call(`GET ${TASK}/events?after=3`)).json.events).toEqual(events.slice(3));
    expect((await call(`GET ${TASK}/logs?round=2`)).json.logs).toMatchObject([
      { output: expect.stringContaining("testing v2") },
    ]);
  });

  it("takes external results, and says why it refuses a late one", async () => {
    const { fleet, call } = await start();
    await fleet.startWorker();
    await call(`POST ${TASK}/submissions`, { head: "v1" });
    await call(`POST ${TASK}/submissions`, { head: "v2" });
    const post = (name, head) => call(`POST ${TASK}/checks/${name}`, { head, outcome: "passed" });
    const stale = await post("ci", "v1");
    expect(stale.headers.get("content-type")).toBe("application/problem+json");
    expect(stale.json).toEqual({
      type: "about:blank",
      title: "Conflict",
      status: 409,
      code: "conflict",
      detail: "Task shop/42 is at v2, not v1.",
    });
    expect([
      (await post("audit", "v2")).status,
      (await post("ci", "v2")).status,
      (await post("nope", "v2")).status,
    ]).toEqual([200, 200, 404]);
    expect((await call(`GET ${TASK}?wait=60`)).json.status).toBe("awaiting_user");
    expect((await post("ci", "v2")).json).toMatchObject({
      status: 409,
      detail: expect.stringContaining("no longer owns"),
    });
  });

  it("overrides, cancels and retries a task whose id needs escaping", async () => {
    const { call } = await start();
    const task = `/v1/projects/shop/tasks/${encodeURIComponent("pr#7+a:b")}`;
    expect((await call(`POST ${task}/submissions`, { head: "v1" })).json.taskId).toBe("pr#7+a:b");
    expect((await call(`POST ${task}/override`, { head: "v1" })).status).toBe(400);
    expect((await call(`POST ${task}/override`, { head: "v1", reason: "CI is down." })).json.status).toBe(
      "awaiting_secops",
    );
    expect((await call(`POST ${task}/cancel`)).json.status).toBe("cancelled");
    expect((await call(`POST ${task}/retry`, { reason: "Wanted after all." })).json.round).toBe(2);
  });

  it("pages and filters the list", async () => {
    const { fleet, call } = await start();
    await Promise.all(
      Array.from({ length: 7 }, (_, id) => fleet.submit({ ...KEY, taskId: `t${id}`, head: "v1" })),
    );
    await fleet.cancel({ ...KEY, taskId: "t3" });
    const seen = [];
    for (let cursor = ""; cursor !== null;) {
      const { tasks, next } = (
        await call(`GET /v1/tasks?project=shop&status=awaiting_qa&limit=4&cursor=${cursor}`)
      ).json;
      seen.push(tasks.map(({ taskId }) => taskId));
      cursor = next;
    }
    expect(seen.map(({ length }) => length)).toEqual([4, 2]);
    expect(new Set(seen.flat())).toEqual(new Set(["t0", "t1", "t2", "t4", "t5", "t6"]));
  });

  it("lists and answers approvals, and sends a failed delivery again", async () => {
    const { fleet, call, admin } = await start();
    await fleet.startWorker(SCENE_WORKER);
    for (const [verb, approved] of [
      ["approve", true],
      ["deny", false],
    ]) {
      const key = { projectId: verb, taskId: "1" };
      const { id } = await awaitApproval(fleet, key);
      expect((await call("GET /v1/approvals")).json.approvals).toMatchObject([{ id, command: "echo hello" }]);
      if (approved) expect((await admin("GET /metrics")).text).toContain("\ngatefleet_approvals_waiting 1\n");
      expect((await call(`POST /v1/approvals/${id}/${verb}`)).status).toBe(200);
      expect((await call(`POST /v1/approvals/${id}/${verb}`)).status).toBe(404);
      expect((await fleet.events(key)).find(({ type }) => type === "answered").data.approved).toBe(approved);
    }
    const receiver = await failDelivery(fleet, { projectId: "hooks", taskId: "1" });
    expect((await call("GET /v1/deliveries")).json.deliveries).toMatchObject([
      { id: receiver.id, state: "failed" },
    ]);
    receiver.status = 200;
    expect((await call(`POST /v1/deliveries/${receiver.id}/redeliver`)).status).toBe(202);
    await expect.poll(() => receiver.accepted).toEqual([receiver.id]);
    expect((await call("GET /v1/projects")).json.projects).toHaveLength(4);
  });

  it("describes itself in valid OpenAPI", async () => {
    const { json } = await (await start()).call("GET /openapi.json");
    expect(await new Validator().validate(structuredClone(json))).toEqual({ valid: true });
    const published = ROUTES.filter(({ path }) => path.startsWith("/v1/")).map(({ path }) =>
      path.replace(/:(\w+)/g, "{$1}"),
    );
    expect(Object.keys(json.paths)).toEqual(
      expect.arrayContaining([...published, "/webhooks/github", "/webhooks/gitea"]),
    );
    const { requestBody, responses } = json.paths["/v1/projects/{project}/tasks/{task}/submissions"].post;
    expect(requestBody.content["application/json"].schema).toMatchObject({
      required: ["head"],
      additionalProperties: false,
    });
    const { pattern } = requestBody.content["application/json"].schema.properties.head;
    expect(["feature/x", "--flag"].map((ref) => new RegExp(pattern, "u").test(ref))).toEqual([true, false]);
    expect(json.paths["/v1/projects/{project}/tasks/{task}/submissions"].post.description).toBe(
      "Roles: admin, agent.",
    );
    expect(json.paths["/fleet"]).toBeUndefined();
    expect(responses[202].content["application/json"].schema).toEqual({ $ref: "#/components/schemas/Task" });
    expect(json.components.schemas.Task.properties.status.enum).toContain("awaiting_user");
    expect(json.components.schemas.Correction.properties.findings.items).toEqual({
      $ref: "#/components/schemas/Finding",
    });
  });
});

describe("a long poll", () => {
  async function poll(init) {
    const started = await start();
    await started.fleet.submit({ ...KEY, head: "v1" });
    const watch = started.app.waiters.watch.bind(started.app.waiters);
    const left = vi.fn();
    const watched = vi
      .spyOn(started.app.waiters, "watch")
      .mockImplementation((...args) => left.mockImplementation(watch(...args)));
    const answer = started.call(`GET ${TASK}?wait=600`, undefined, init);
    await expect.poll(() => watched).toHaveBeenCalled();
    return { ...started, answer, left };
  }

  it("is woken by another process's change, and gives the task as it stands when the time is up", async () => {
    const { answer, call, database } = await poll();
    expect(await call(`GET ${TASK}?wait=0.05`)).toMatchObject({
      status: 200,
      json: { status: "awaiting_qa" },
    });
    await (await openFleet({ database })).fleet.cancel(KEY);
    expect((await answer).json.status).toBe("cancelled");
  });

  it("ends when the client leaves", async () => {
    const client = new AbortController();
    const { answer, left } = await poll({ signal: client.signal });
    client.abort();
    await expect(answer).rejects.toThrow("aborted");
    await expect.poll(() => left).toHaveBeenCalled();
  });

  it("is answered when the server stops", async () => {
    const { answer, server } = await poll();
    await server.stop(600);
    expect(await answer).toMatchObject({ status: 200, json: { status: "awaiting_qa" } });
  });
});
