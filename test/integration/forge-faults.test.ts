import { describe, expect, it, vi } from "vitest";
import { startWorker } from "../support/cli.ts";
import { fail, pass } from "../support/fleet.ts";
import { TOKENS } from "../support/github.ts";
import { APP, openGithubProject } from "../support/pull-requests.ts";

describe("missed events", () => {
  it("are made up for: opened, pushed and closed; and a quiet project costs only 304s", async () => {
    const { github, fleet, work, sync, settled } = await openGithubProject();
    const [pushed, passed, rejected] = [
      await github.open("pushed", { "a.js": "1" }),
      await github.open("passed", { "b.js": "1" }),
      await github.open("rejected", { "c.js": "1" }),
    ];
    await work({ tests: ({ head }) => (head === rejected.head ? fail() : pass()) });
    await sync().then(settled);
    const head = github.push("pushed", { "a.js": "2" });
    for (const { number } of [passed, rejected])
      await github.api("PATCH", `/pulls/${number}`, { state: "closed" });
    await sync().then(settled);
    expect(await Promise.all([pushed, passed, rejected].map(({ key }) => fleet.status(key)))).toMatchObject([
      { head, round: 2, status: "awaiting_user" },
      { status: "cancelled" },
      { status: "cancelled" },
    ]);

    await sync();
    github.requests.length = 0;
    await sync().then(settled);
    expect(github.requests.map(({ status }) => status)).toEqual([304, 304]);
  });

  it("are found on every page, once, although another project's forge is down", async () => {
    const { github, fleet, project, sync, sql, logs } = await openGithubProject();
    const forge = { ...project.policy.forge, repository: "Codertocat/gone" };
    await fleet.setProject({ ...project, id: "broken", policy: { ...project.policy, forge } });
    const head = github.push("feature", { "a.js": "1" });
    for (let count = 0; count < 130; count++) {
      github.tips.set(`branch-${count}`, head);
      await github.api("POST", "/pulls", { title: "Work", head: `branch-${count}`, base: "main" });
    }
    await sync();
    await sync();
    expect(await sql("select from engine.deliveries where project_id = 'shop'")).toHaveLength(130);
    expect(logs.at(-1)).toMatchObject({ project: "broken", msg: expect.stringContaining("404") });
  });
});

describe("a forge in trouble", () => {
  it("gets the result in the end, though it answers 503 across a worker's death", async () => {
    const policy = {
      qa: [{ name: "tests", type: "command", run: "true" }],
      secops: [{ name: "secrets", type: "secrets" }],
    };
    const { github, fleet, database, home, env, send, settled, sql } = await openGithubProject({ policy });
    const { number, head, key } = await github.open("feature", { "a.js": "1" });
    const settings = {
      ...env,
      DATABASE_URL: database.url,
      GATEFLEET_HOME: home,
      GATE_RETRY_DELAYS_SECONDS: "0.2",
    };
    github.intercept = ({ method }, path) =>
      method === "POST" && path.startsWith("/api/") && new Response("<h1>Unicorn</h1>", { status: 503 });
    const first = await startWorker(settings);
    await send("opened", number);
    await first.printed("was answered 503");
    expect((await fleet.wait(key)).status).toBe("awaiting_user");
    first.child.kill("SIGKILL");
    await first.ended;

    const second = await startWorker(settings);
    await second.printed("was answered 503");
    github.intercept = undefined;
    await settled();
    expect(github.statuses).toMatchObject([{ commit: head, state: "success" }]);
    expect(await github.comments(number)).toHaveLength(1);
    const stored = JSON.stringify(await sql("select * from engine.deliveries"));
    expect(first.stdout + second.stdout + stored).not.toContain(TOKENS.bot);
  });

  it("gets one comment, though the answer to the first was lost", async () => {
    const { github, work, tell } = await openGithubProject();
    const { number } = await github.open("feature", { "a.js": "1" });
    github.intercept = async (request, path) => {
      if (request.method !== "POST" || !path.endsWith("/comments")) return undefined;
      github.intercept = undefined;
      const headers = { authorization: request.headers.get("authorization") };
      await fetch(request.url, { method: "POST", headers, body: await request.text() });
      return new Response(null, { status: 502 });
    };
    await work();
    await tell("opened", number);
    expect(github.intercept).toBeUndefined();
    expect(await github.comments(number)).toHaveLength(1);
  });

  it("is told again by the tick, an hour after a delivery gave up", async () => {
    const { github, fleet, work, send, sync, sql } = await openGithubProject();
    const { number, head, key } = await github.open("feature", { "a.js": "1" });
    github.intercept = (_, path) => path.includes("/statuses/") && Response.json({}, { status: 403 });
    await work();
    await send("opened", number);
    await expect.poll(() => fleet.status(key)).toMatchObject({ status: "awaiting_user" });
    const states = async () =>
      (await sql("select distinct state from engine.deliveries")).map(({ state }) => state);
    await expect.poll(states).toEqual(["failed"]);
    github.intercept = undefined;
    await sync();
    expect(await states()).toEqual(["failed"]);
    await sql("update engine.deliveries set due_at = due_at - interval '61 minutes'");
    await sync();
    await expect.poll(() => github.statusOf(head)?.state).toBe("success");
  });

  const resetTime = () => String(Math.floor(Date.now() / 1000) + 3000);
  it.each([
    [
      "the hourly limit",
      403,
      () => ({ "x-ratelimit-remaining": "0", "x-ratelimit-reset": resetTime() }),
      2900,
    ],
    ["Retry-After", 429, () => ({ "retry-after": "600" }), 500],
    ["a secondary limit that names no time", 403, () => ({}), 20],
  ])("is left alone for %s, by every task", async (_, status, headers, seconds) => {
    const { github, work, send, sql } = await openGithubProject();
    const refuse = vi.fn(() =>
      Response.json({ message: "You have exceeded a rate limit" }, { status, headers: headers() }),
    );
    github.intercept = refuse;
    await work();
    const waiting = () =>
      sql("select from engine.deliveries where due_at > now() + make_interval(secs => $1)", [seconds]);
    for (const number of [1, 2]) {
      await send("opened", number);
      await expect.poll(waiting).toHaveLength(number);
    }
    expect(refuse).toHaveBeenCalledTimes(1);
  });

  it("that refuses the token leaves a failed delivery, which says why without the token", async () => {
    const { github, fleet, work, send } = await openGithubProject();
    github.intercept = () => Response.json({ message: `no such token: ${TOKENS.bot}` }, { status: 401 });
    await work();
    await send("opened", 1);
    await expect
      .poll(() => fleet.deliveries())
      .toMatchObject([
        { state: "failed", lastError: expect.stringContaining("401 (no such token: ***). Check that") },
      ]);
  });
});

describe("setting a project", () => {
  it.each([
    [{}, "FORGE_TOKEN", "", "FORGE_TOKEN is not set"],
    [{}, "FORGE_TOKEN", "two\nlines", "FORGE_TOKEN must hold the forge's token alone"],
    [{}, "FORGE_TOKEN", "ghp_unknown", "Check the URL and the credentials"],
    [APP, "FORGE_KEY", "", "FORGE_KEY is not set"],
    [APP, "FORGE_KEY", "/etc/app.pem", "FORGE_KEY must hold the text of the App's private key"],
  ])("explains bad credentials: %#", async (forge, name, value, message) => {
    const { fleet, project } = await openGithubProject({ forge });
    vi.stubEnv(name, value);
    await expect(fleet.setProject(project)).rejects.toMatchObject({
      code: "invalid",
      message: expect.stringContaining(message),
    });
  });
});
