import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { ROUTES } from "../../src/http/server.ts";
import { KEY } from "../support/fleet.ts";
import { EXTERNAL_POLICY } from "../support/scenes.ts";
import { clientOf, openServer } from "../support/server.ts";

const TASK = "/v1/projects/shop/tasks/42";
const SUBMIT = `POST ${TASK}/submissions`;
const MIB = 2 ** 20;

async function start() {
  const opened = await openServer();
  await opened.fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
  await opened.fleet.submit({ ...KEY, head: "v1" });
  return { ...opened, call: await opened.as("admin") };
}

describe("a malformed request", () => {
  it("gets the status that names its fault, and changes nothing", async () => {
    const { call, fleet } = await start();
    const typed = (type, more) => ({ headers: { "content-type": type, ...more } });
    const cursor = (time) => Buffer.from(`${time}/shop/42`).toString("base64url");
    const cases = [
      [400, SUBMIT, '{"head":'],
      [400, SUBMIT, "null"],
      [400, SUBMIT, "[]"],
      [400, SUBMIT, ""],
      [400, SUBMIT, `${"[".repeat(200_000)}${"]".repeat(200_000)}`],
      [400, SUBMIT, Buffer.from('{"head":"é"}', "latin1")],
      [400, SUBMIT, Buffer.from('\uFEFF{"head":"v2"}', "utf16le")],
      [400, SUBMIT, { head: "v2\0" }],
      [400, SUBMIT, { head: "--upload-pack=x" }],
      [400, SUBMIT, { head: "v2", projectId: "other" }],
      [400, SUBMIT, '{"head":"v2","__proto__":{}}'],
      [
        400,
        `POST ${TASK}/checks/ci`,
        '{"head":"v1","outcome":"failed","findings":[{"rule":"r","severity":"error","message":"m","line":1e999}]}',
      ],
      [413, `POST ${TASK}/checks/ci`, { head: "v1", outcome: "failed", findings: Array(10_001).fill(0) }],
      [415, SUBMIT, "head=v2", typed("application/x-www-form-urlencoded")],
      [415, SUBMIT, { head: "v2" }, typed("application/json; charset=utf-16")],
      [415, SUBMIT, { head: "v2" }, typed("application/json", { "content-encoding": "gzip" })],
      [405, `DELETE ${TASK}`],
      [405, `GET ${TASK}/cancel`],
      [405, "GET /webhooks/github"],
      [404, "GET /v2/tasks"],
      [404, "GET /v1/projects/none/tasks/42"],
      [400, `GET ${TASK}?wait=1e99`],
      [400, `GET ${TASK}/events?after=99999999999`],
      [400, "GET /v1/tasks?projet=shop"],
      [400, "GET /v1/tasks?status=blocked&status=cancelled"],
      [400, `GET /v1/tasks?cursor=${cursor("0000-01-01T00:00:00Z")}`],
    ];
    for (const [status, line, body, init] of cases) {
      expect((await call(line, body, init)).json, JSON.stringify([line, body]).slice(0, 120)).toMatchObject({
        status,
        detail: expect.any(String),
      });
    }
    expect((await call(`PUT ${TASK}`)).headers.get("allow")).toBe("GET, HEAD");
    expect(await fleet.events(KEY)).toHaveLength(1);
  });

  it("is told what is wrong, but only once its caller is known, allowed and within the size limit", async () => {
    const { call, as, url } = await start();
    const huge = "{".padEnd(MIB + 1);
    const callers = [clientOf(url), await as("viewer"), call];
    const refusals = await Promise.all(callers.map((caller) => caller(`${SUBMIT}?x=1`, huge)));
    expect(refusals.map(({ status }) => status)).toEqual([401, 403, 413]);

    const detailOf = async (...request) => (await call(...request)).json.detail;
    expect(await detailOf(SUBMIT, "{")).toContain("Malformed JSON");
    expect(await detailOf(SUBMIT, "[]")).toContain("must be a JSON object");
    expect(await detailOf(SUBMIT, { head: "-x" })).toContain('Invalid head "-x": must be a branch');
    expect(await detailOf(SUBMIT, { head: "v2", bas: "main" })).toContain(
      'Unknown field "bas". This route takes: head, base, description, metadata.',
    );
    expect(await detailOf("GET /v1/tasks?limit=1&limit=2")).toContain("given more than once");
    const form = { headers: { "content-type": "application/x-www-form-urlencoded" } };
    expect((await call(`POST ${TASK}/cancel`, "", form)).json.status).toBe("cancelled");
  });

  it("never gets a 5xx, whatever is in any parameter or field of any route", async () => {
    const { call } = await start();
    const inUrl = [
      "%00",
      "%ff%fe",
      "%",
      "..%2F..",
      "-1",
      "1e400",
      "NaN",
      "__proto__",
      "x".repeat(3000),
      "%ED%A0%80",
    ];
    const inBody = [null, 1e308, "\0", "\ud800", {}, [[]], true, "x".repeat(200_000)];
    const good = {
      project: "shop",
      task: "42",
      name: "ci",
      id: "1b4e28ba-2fa1-41d2-883f-0016d3cca427",
      head: "v1",
      outcome: "failed",
      reason: "Why.",
    };
    for (const { method, path, query, body } of ROUTES) {
      const line = (values) => `${method} ${path.replace(/:(\w+)/g, (_, name) => values[name])}`;
      const fields = Object.keys(body?.shape ?? {});
      const valid = body && Object.fromEntries(fields.map((name) => [name, good[name]]));
      const names = Object.keys(query?.shape ?? { project: 0, status: 0, cursor: 0, range: 0, round: 0 });
      const requests = [
        ...[...path.matchAll(/:(\w+)/g)].flatMap(([, name]) =>
          inUrl.map((value) => [line({ ...good, [name]: value }), valid]),
        ),
        ...(method === "GET" ? names : []).flatMap((name) =>
          inUrl.map((value) => [`${line(good)}?${name}=${value}`]),
        ),
        ...fields.flatMap((name) => inBody.map((value) => [line(good), { ...valid, [name]: value }])),
      ];
      const statuses = await Promise.all(requests.map(async (request) => (await call(...request)).status));
      expect(requests.filter((_, index) => statuses[index] >= 500)).toEqual([]);
    }
  });

  it("is refused past the body limit, stated or chunked, and a BOM is not held against it", async () => {
    const { call } = await start();
    const padded = (bytes) => '{"head":"v2"}'.padEnd(bytes);
    const chunked = (body) => call(SUBMIT, new Blob([body]).stream(), { duplex: "half" });
    expect([(await call(SUBMIT, padded(MIB))).status, (await chunked(padded(MIB))).status]).toEqual([
      202, 202,
    ]);
    expect([(await call(SUBMIT, padded(MIB + 1))).status, (await chunked(padded(MIB + 1))).status]).toEqual([
      413, 413,
    ]);
    expect((await call(SUBMIT, '\uFEFF{"head":"v3"}\r\n')).json.head).toBe("v3");
  });

  it("is answered at the wire too, without waiting for a body that is too large", async () => {
    const { call, server } = await start();
    async function send(head) {
      const socket = connect(server.port, "127.0.0.1");
      socket.write(`${head}\r\nAuthorization: Bearer ${call.token}\r\nConnection: close\r\n\r\n`);
      return Number((await text(socket)).split(" ")[1]);
    }
    expect(await send(`${SUBMIT} HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999999`)).toBe(413);
    expect(await send("GET /v1/tasks HTTP/1.1\r\nHost: a b[")).toBe(400);
    expect(await send("GET /v1/\0 HTTP/1.1\r\nHost: a")).toBe(400);
    expect(await send("TRACE /v1/tasks HTTP/1.1\r\nHost: a")).toBe(405);
    expect(await send("OPTIONS * HTTP/1.1\r\nHost: a")).toBe(400);
  });
});
