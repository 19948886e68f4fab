import { expect, it } from "vitest";
import { gatefleet } from "../support/cli.ts";
import { openLanding } from "../support/landing.ts";
import { HOOK_SECRET, startReceiver } from "../support/receiver.ts";
import { clientOf, startServer } from "../support/server.ts";

it("lands through the command line and HTTP, and shows the queue in both, in metrics and in notifications", async () => {
  const receiver = await startReceiver();
  const shop = await openLanding({ policy: { notify: [receiver.target] } });
  const heads = [await shop.submit("a", { a: "" }), await shop.submit("b", { b: "" })];
  await shop.ends("a", "b");
  await shop.worker.stop({ graceSeconds: 5 });
  const env = { DATABASE_URL: shop.database.url, GATEFLEET_HOME: shop.home, HOOK_SECRET };
  const cli = (...args) => gatefleet(args, { env });
  const [server, token] = await Promise.all([
    startServer(env, ["up"]),
    cli("token", "create", "--role", "admin"),
  ]);
  const call = clientOf(server.url, token.stdout.trim());
  const metrics = async () => (await call("GET /metrics")).text;

  shop.hook("pre-receive", "echo not today >&2; exit 1");
  expect(await cli("land", "shop", "a", "--head", heads[0].slice(0, 8))).toMatchObject({ code: 0 });
  expect((await call("POST /v1/projects/shop/tasks/b/land", { head: heads[1] })).json.status).toBe("landing");
  const paused = { base: "main", state: "paused", reason: expect.stringContaining("not today") };
  await expect
    .poll(async () => (await call("GET /v1/queue?project=shop")).json.queue)
    .toMatchObject([
      { ...paused, taskId: "a", position: 1 },
      { ...paused, taskId: "b", position: 2 },
    ]);
  expect((await cli("queue")).stdout).toMatch(/^shop +main +2 +b +\w{10} +paused: .*not today/m);
  expect(await metrics()).toContain('gatefleet_landing_tasks{project="shop",base="main",state="paused"} 2');
  expect(await cli("wait", "shop", "b", "--timeout", "0.1")).toMatchObject({ code: 4 });

  shop.hook("pre-receive");
  await cli("retry", "shop", "b");
  const { code, stdout } = await cli("wait", "shop", "b");
  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining(`Landed on main as ${shop.tips().at(-1).slice(0, 10)}`),
  ]);
  expect(await metrics()).toContain('gatefleet_landed_total{project="shop"} 2');
  expect(await metrics()).toContain('gatefleet_landing_trials_total{project="shop",outcome="passed"} 1');
  const told = () =>
    new Set(receiver.accepted.flatMap(({ type, data }) => (data.taskId === "b" ? type : [])));
  await expect
    .poll(() => [...told()].slice(-4))
    .toEqual(["task.awaiting_user", "task.landing", "task.landing_paused", "task.merged"]);
});
