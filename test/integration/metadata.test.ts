import { expect, it } from "vitest";
import { CUSTOM_POLICY, fail, KEY, openFleet, pass } from "../support/fleet.ts";
import { startReceiver } from "../support/receiver.ts";
import { openServer } from "../support/server.ts";
import { BROKEN_TILL, openShop } from "../support/shop.ts";

const metadata = { chat: "c-17", turn: 3, tags: ["é😀", null, true], path: String.raw`C:\u0000`, "": {} };
const ofBytes = (bytes) => ({ a: "x".repeat(bytes - '{"a":""}'.length) });

async function start(policy, open = openFleet) {
  const opened = await open();
  await opened.fleet.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, ...policy } });
  return opened;
}

it("comes back in views, lists, webhooks and custom checks, and is in no prompt", async () => {
  const receiver = await startReceiver();
  const { target } = receiver;
  const { fleet, sql } = await start({ notify: [target], agent: { type: "webhook", ...target } });
  const seen = [];
  const tests = (context) => (seen.push(context.metadata), fail());
  await fleet.startWorker({ checks: { tests, scan: pass } });

  expect((await fleet.submit({ ...KEY, head: "v1", metadata })).metadata).toEqual(metadata);
  await expect.poll(() => receiver.accepted).toHaveLength(3);
  const task = await fleet.status(KEY);
  const shown = [
    task,
    task.correction,
    ...(await fleet.listTasks()).tasks,
    ...(await sql("select metadata from engine.v_tasks")),
    ...receiver.accepted.map(({ data }) => data),
  ];
  expect([...seen, ...shown.map((one) => one.metadata)]).toEqual(Array(8).fill(metadata));
  expect(receiver.accepted.find(({ type }) => type === "task.correction").data).toEqual(task.correction);
  expect(task.correction.prompt).not.toContain("c-17");
});

it("stays until a submission gives other metadata, even for the same head", async () => {
  const { fleet } = await start();
  await fleet.startWorker({ checks: { tests: () => fail(), scan: pass } });
  expect((await fleet.submit({ ...KEY, head: "v0" })).metadata).toBeNull();
  await fleet.submit({ ...KEY, head: "v1", metadata });
  await fleet.submit({ ...KEY, head: "v2" });
  const before = await fleet.wait(KEY);
  expect(before.metadata).toEqual(metadata);

  const after = await fleet.submit({ ...KEY, head: "v2", metadata: { other: 1, unset: undefined } });
  expect(after).toMatchObject({ round: before.round, correction: { id: before.correction.id } });
  expect([after.metadata, after.correction.metadata]).toStrictEqual([{ other: 1 }, { other: 1 }]);
  expect((await fleet.submit({ ...KEY, head: "v2", metadata: {} })).metadata).toEqual({});
});

it("reaches a command agent with the prompt, and outlives its fix", async () => {
  const run = "cat > seen.json; git checkout origin/main -- till.js";
  const { fleet, repository } = await openShop({ policy: { agent: { type: "command", run } } });
  repository.commitOn("work", { "till.js": BROKEN_TILL });
  await fleet.submit({ ...KEY, head: "work", metadata });
  expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", round: 2, metadata });
  const seen = JSON.parse(repository.git("show", "work:seen.json"));
  expect(seen).toMatchObject({ metadata, prompt: expect.stringContaining(seen.diagnosis) });
});

it("refuses what would not come back as it was given, and stores nothing", async () => {
  const { fleet } = await start();
  const cycle = {};
  cycle.self = cycle;
  const refused = [
    ...[null, "text", 1, [], new Map()].map((value) => [value, "must be a JSON object"]),
    ...[{ a: "\0" }, { "\0": 1 }, { a: ["\ud800"] }].map((value) => [value, "no NUL and no lone surrogate"]),
    ...[NaN, Infinity, 2 ** 60].map((a) => [{ a }, "Give a long id as a string"]),
    ...[1n, new Date(), () => {}, [undefined]].map((a) => [{ a }, "must hold only strings"]),
    [JSON.parse('{"a":{"__proto__":{"admin":true}}}'), '"__proto__"'],
    [cycle, "nested at most 32 deep"],
    [ofBytes(16_385), "at most 16384 bytes"],
    [{ a: "é".repeat(9000) }, "at most 16384 bytes"],
    [{ a: Array(1e6).fill(0) }, "at most 16384 bytes"],
  ];
  for (const [value, why] of refused) {
    await expect(fleet.submit({ ...KEY, head: "v1", metadata: value })).rejects.toMatchObject({
      code: "invalid",
      message: expect.stringMatching(new RegExp(`^Invalid metadata[^;]*${why}[^;]*$`)),
    });
  }
  expect((await fleet.listTasks()).tasks).toEqual([]);
  const largest = ofBytes(16_384);
  expect((await fleet.submit({ ...KEY, head: "v1", metadata: largest })).metadata).toEqual(largest);
});

it("is taken by engine.submit, whose row says why bad metadata was refused", async () => {
  const { fleet, sql } = await start();
  await sql(`select engine.submit('shop', '42', 'v1', metadata => '${JSON.stringify(metadata)}')`);
  for (const bad of ["[1]", '{"id": 12345678901234567890}'])
    await sql(`select engine.submit('shop', '42', 'v2', null, '${bad}')`);
  await sql("select engine.submit('shop', '42', 'v3', 'Add discount codes')");
  await fleet.startWorker({ checks: { tests: pass, scan: pass } });
  expect(await fleet.wait(KEY)).toMatchObject({ head: "v3", metadata });
  expect(await sql("select state, reason from engine.submissions order by id")).toEqual([
    { state: "applied", reason: null },
    { state: "refused", reason: "Invalid metadata: must be a JSON object" },
    { state: "refused", reason: expect.stringContaining("Give a long id as a string") },
    { state: "applied", reason: null },
  ]);
});

it("is taken over HTTP, and described in the OpenAPI document", async () => {
  const call = await (await start({}, openServer)).as("agent", "shop");
  const route = "POST /v1/projects/shop/tasks/42/submissions";
  expect(await call(route, { head: "v1", metadata })).toMatchObject({ status: 202, json: { metadata } });
  expect((await call("GET /v1/tasks")).json.tasks).toMatchObject([{ metadata }]);
  for (const bad of ["[]", '{"__proto__":{}}', String.raw`{"a":"\u0000"}`]) {
    expect(await call(route, `{"head":"v2","metadata":${bad}}`)).toMatchObject({
      status: 400,
      text: expect.stringContaining("Invalid metadata"),
    });
  }

  const { paths, components } = (await call("GET /openapi.json")).json;
  const { requestBody } = paths["/v1/projects/{project}/tasks/{task}/submissions"].post;
  expect(requestBody.content["application/json"].schema).toMatchObject({
    required: ["head"],
    properties: { metadata: { type: "object" } },
  });
  for (const name of ["Task", "TaskSummary", "Correction"])
    expect(components.schemas[name].properties.metadata.type).toEqual(["object", "null"]);
  expect(components.schemas.Correction.required).toContain("prompt");
});
