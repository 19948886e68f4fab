import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { gatefleet, startCli, startWorker } from "../support/cli.ts";
import { openFleet, verdictsOf } from "../support/fleet.ts";
import { freePort } from "../support/pgbouncer.ts";
import { startGitea } from "../support/gitea.ts";
import { has } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

const SHOP = "/repos/owner/shop";
const CONTEXT = "gatefleet/shop/main";
const SECRET = "a secret for webhooks";
const TIMEOUT_MS = 240_000;
const keyOf = (number) => ({ projectId: "shop", taskId: `pr-${number}` });

/** A private repository on a real Gitea, registered as the project `shop`. */
async function openShop({ acceptors, ...policy }, settings = {}) {
  const gitea = await startGitea();
  const [owner, bot] = [await gitea.addUser("owner"), await gitea.addUser("gatekeeper")];
  await owner("POST", "/user/repos", { name: "shop", private: true, default_branch: "main" });
  await owner("PUT", `${SHOP}/collaborators/gatekeeper`, { permission: "write" });
  const scopes = ["write:repository", "write:issue", "read:user"];
  const { sha1: token } = await bot("POST", "/users/gatekeeper/tokens", { name: "gatefleet", scopes });

  const source = makeRepository({ "total.txt": "right\n" });
  const push = (refspec, login = "owner", name = "owner/shop") =>
    source.git("push", "--quiet", gitea.pushUrl(login, name), refspec);
  push("main");

  const { fleet, database, home, sql } = await openFleet();
  const env = {
    DATABASE_URL: database.url,
    GATEFLEET_HOME: home,
    GATE_RETRY_DELAYS_SECONDS: "0.5,1,2,4",
    FORGE_TOKEN: token,
    FORGE_SECRET: SECRET,
    ...settings,
  };
  const forge = {
    type: "gitea",
    url: gitea.url,
    tokenEnv: "FORGE_TOKEN",
    webhookSecretEnv: "FORGE_SECRET",
    acceptors,
  };
  const secops = [{ name: "secrets", type: "secrets" }];
  const config = `${temporaryFolder()}/gatefleet.yaml`;
  writeFileSync(config, JSON.stringify({ secops, forge, ...policy }));
  const set = await gatefleet(
    ["project", "set", "shop", "--repo", `${gitea.url}/owner/shop.git`, "--config", config],
    { env },
  );
  expect(set).toMatchObject({ code: 0 });

  async function serve(contentType) {
    const port = await freePort();
    const server = startCli(["serve", "--port", String(port)], { env });
    const url = `http://127.0.0.1:${port}`;
    await expect
      .poll(() =>
        fetch(`${url}/healthz`).then(
          ({ status }) => status,
          () => server.stderr,
        ),
      )
      .toBe(200);
    const hook = { url: `${url}/webhooks/gitea`, content_type: contentType, secret: SECRET };
    await owner("POST", `${SHOP}/hooks`, {
      type: "gitea",
      active: true,
      events: ["pull_request"],
      config: hook,
    });
    return server;
  }

  async function open(branch, changes) {
    const head = source.commitOn(branch, changes);
    push(branch);
    // Gitea learns of a pushed branch a moment later.
    await expect.poll(() => owner("GET", `${SHOP}/branches/${branch}`)).toMatchObject({ name: branch });
    const { number } = await owner("POST", `${SHOP}/pulls`, { title: branch, head: branch, base: "main" });
    return { number, head };
  }

  const statusOf = async (commit) =>
    (await owner("GET", `${SHOP}/commits/${commit}/status`)).statuses?.find(
      ({ context }) => context === CONTEXT,
    )?.status;
  return { gitea, owner, fleet, sql, env, source, push, serve, open, statusOf };
}

describe.runIf(has("gitea"))("pull requests on a real Gitea", () => {
  it(
    "is rejected, fixed by the agent across a worker's death, turns green and can be merged",
    async () => {
      const hold = temporaryFolder();
      const { owner, fleet, sql, env, serve, open, statusOf } = await openShop({
        qa: [{ name: "tests", type: "command", run: "grep -q right total.txt" }],
        agent: {
          type: "command",
          run: `until [ -e ${hold}/go ]; do sleep 0.1; done; echo right again > total.txt`,
          mounts: [hold],
        },
      });
      const protection = { rule_name: "main", enable_status_check: true, status_check_contexts: [CONTEXT] };
      await owner("POST", `${SHOP}/branch_protections`, protection);
      const [server, first] = await Promise.all([serve("json"), startWorker(env)]);
      const { number, head } = await open("discount", { "total.txt": "wrong\n" });
      const comments = () => owner("GET", `${SHOP}/issues/${number}/comments`);
      const merge = () => owner("POST", `${SHOP}/pulls/${number}/merge`, { Do: "merge" });

      await expect.poll(() => statusOf(head)).toBe("failure");
      await expect.poll(comments).toMatchObject([{ body: expect.stringContaining("Rejected at QA") }]);
      await expect.poll(() => merge().catch(String)).toMatch(/required status checks/);
      await expect.poll(async () => (await fleet.status(keyOf(number))).waitingOn).toMatch(/^the agent/);
      first.child.kill("SIGKILL");
      await first.ended;
      writeFileSync(`${hold}/go`, "");
      const second = await startWorker(env);

      const task = await fleet.wait(keyOf(number));
      expect(verdictsOf(task)).toEqual(["1 qa changes_requested", "2 qa approved", "2 secops approved"]);
      expect((await fleet.events(keyOf(number))).map(({ type }) => type)).toContain("taken_over");
      expect((await owner("GET", `${SHOP}/branches/discount`)).commit.id).toBe(task.head);
      await expect.poll(() => statusOf(task.head)).toBe("success");
      await expect
        .poll(comments)
        .toMatchObject([{ user: { login: "gatekeeper" }, body: expect.stringContaining("Passed") }]);
      expect(await statusOf(head)).toBe("failure");

      const reconciled = async () =>
        (await sql("select from engine.deliveries where seq = 0 and state = 'delivered'")).length;
      // One for the opening and one for the agent's push; the merge is the third.
      await expect.poll(reconciled).toBe(2);
      await expect.poll(() => merge().catch(String)).toBe("");
      await expect.poll(reconciled).toBe(3);
      expect(await fleet.status(keyOf(number))).toMatchObject({ status: "merged", round: 2 });

      for (const secret of [env.FORGE_TOKEN, btoa(`x-access-token:${env.FORGE_TOKEN}`)]) {
        expect([server, first, second].map(({ stdout, stderr }) => stdout + stderr).join()).not.toContain(
          secret,
        );
        expect(
          spawnSync("grep", ["-rlF", "--devices=skip", secret, env.GATEFLEET_HOME]).stdout.toString(),
        ).toBe("");
      }
    },
    TIMEOUT_MS,
  );

  it(
    "gives a fork and an AGit push neither variables nor the agent, and shows findings as text",
    async () => {
      const message = "@owner see #1 <img src=x> ``` **bold** [link](https://example.com)\n```\n# Heading";
      const { gitea, owner, fleet, env, source, push, serve, open, statusOf } = await openShop(
        {
          qa: [
            {
              name: "tests",
              type: "command",
              run: 'cat note.txt; test -n "$DEPLOY_KEY"',
              env: ["DEPLOY_KEY"],
            },
          ],
          baseFailures: "reject",
          agent: { type: "command", run: "echo fixed > total.txt" },
        },
        { DEPLOY_KEY: "only-for-our-own-branches" },
      );
      await Promise.all([serve("form"), startWorker(env)]);
      const own = await open("own", { "note.txt": "ours" });
      const reader = await gitea.addUser("reader");
      await owner("PUT", `${SHOP}/collaborators/reader`, { permission: "read" });
      await reader("POST", `${SHOP}/forks`, {});
      const forked = source.commitOn("forked", { "note.txt": message });
      push("forked", "reader", "reader/shop");
      await expect
        .poll(() => reader("POST", `${SHOP}/pulls`, { title: "Fork", head: "reader:forked", base: "main" }))
        .toMatchObject({ number: 2 });
      const pushed = source.commitOn("agit", { "note.txt": "AGit" });
      push("agit:refs/for/main/own", "reader");

      await expect
        .poll(() => Promise.all([own.head, forked, pushed].map(statusOf)))
        .toEqual(["success", "failure", "failure"]);
      for (const number of [2, 3]) {
        expect(await fleet.status(keyOf(number))).toMatchObject({
          status: "awaiting_correction",
          agent: "external",
          branch: null,
        });
      }
      await expect.poll(() => owner("GET", `${SHOP}/issues/2/comments`)).toHaveLength(1);
      const [{ body }] = await owner("GET", `${SHOP}/issues/2/comments`);
      const html = await owner("POST", "/markdown", { Text: body, Mode: "comment", Context: "/owner/shop" });
      expect(html).toContain("@owner see #1 &lt;img src=x&gt;");
      expect(html).not.toMatch(/<(a|img|strong|h1)\b/);
    },
    TIMEOUT_MS,
  );

  it(
    "is not green while it is held, until an acceptor approves that very commit",
    async () => {
      const { gitea, owner, fleet, sql, env, source, push, serve, open, statusOf } = await openShop({
        qa: [{ name: "tests", type: "command", run: "cmp total.txt expected.txt", tests: ["expected.txt"] }],
        acceptors: ["Lead"],
      });
      source.commit({ "expected.txt": "right\n" });
      push("main");
      const [lead, other] = [await gitea.addUser("lead"), await gitea.addUser("other")];
      for (const login of ["lead", "other"])
        await owner("PUT", `${SHOP}/collaborators/${login}`, { permission: "write" });
      await Promise.all([serve("json"), startWorker(env)]);
      const { number, head: first } = await open("cheat", {
        "total.txt": "wrong\n",
        "expected.txt": "wrong\n",
      });
      const head = source.commitOn("cheat", { "a.txt": "a\n" });
      push("cheat");
      await expect
        .poll(() => fleet.status(keyOf(number)).catch(String))
        .toMatchObject({ status: "held", head });
      await expect
        .poll(() => owner("GET", `${SHOP}/issues/${number}/comments`))
        .toMatchObject([{ body: expect.stringContaining("expected.txt") }]);

      const approve = (user, commit_id) =>
        user("POST", `${SHOP}/pulls/${number}/reviews`, { event: "APPROVED", commit_id });
      const reconciled = async () =>
        (await sql("select from engine.deliveries where seq = 0 and state = 'delivered'")).length;
      const before = await reconciled();
      await approve(other, head);
      await approve(lead, first);
      await expect.poll(reconciled).toBeGreaterThanOrEqual(before + 2);
      expect([(await fleet.status(keyOf(number))).status, await statusOf(head)]).toEqual(["held", "pending"]);

      await approve(lead, head);
      await expect.poll(() => statusOf(head)).toBe("success");
      expect(await fleet.status(keyOf(number))).toMatchObject({
        status: "awaiting_user",
        acceptedBy: "lead on the forge",
      });
    },
    TIMEOUT_MS,
  );

  it(
    "follows pull requests by the tick alone, over several pages",
    async () => {
      const { owner, fleet, env, source, push, open, statusOf } = await openShop(
        { qa: [{ name: "tests", type: "command", run: "true" }] },
        { GATE_RESCUE_INTERVAL_SECONDS: "1" },
      );
      const pulls = [];
      for (const name of ["one", "two", "three"]) pulls.push(await open(name, { [name]: name }));
      await startWorker(env);
      await expect
        .poll(() => Promise.all(pulls.map(({ head }) => statusOf(head))))
        .toEqual(Array(3).fill("success"));

      const head = source.commitOn("one", { one: "more" });
      push("one");
      await owner("PATCH", `${SHOP}/pulls/2`, { state: "closed" });
      await expect.poll(() => statusOf(head)).toBe("success");
      await expect.poll(() => fleet.status(keyOf(2))).toMatchObject({ status: "cancelled" });
      await owner("PATCH", `${SHOP}/pulls/2`, { state: "open" });
      await expect.poll(() => fleet.status(keyOf(2))).toMatchObject({ status: "awaiting_user", round: 2 });
    },
    TIMEOUT_MS,
  );
});

describe.runIf(has("gitea"))("landing on a protected branch of a real Gitea", () => {
  it.each([
    ["merge", 2],
    ["squash", 1],
  ])(
    "by %s pauses until the push is allowed, and ends each pull request",
    async (method, parents) => {
      const { gitea, owner, fleet, sql, env, serve, open, statusOf } = await openShop({
        qa: [{ name: "tests", type: "command", run: "grep -q right total.txt" }],
        land: { method },
      });
      const protection = { rule_name: "main", enable_status_check: true, status_check_contexts: [CONTEXT] };
      await owner("POST", `${SHOP}/branch_protections`, protection);
      const allowManualMerge = (allow) =>
        owner("PATCH", SHOP, { has_pull_requests: true, allow_manual_merge: allow });
      await allowManualMerge(true);
      await Promise.all([serve("json"), startWorker(env)]);
      const pulls = [];
      for (const name of ["one", "two", "three"]) pulls.push(await open(name, { [`${name}.txt`]: name }));
      for (const { head } of pulls) await expect.poll(() => statusOf(head)).toBe("success");
      const [first, second, third] = pulls;
      const land = ({ number, head }) => fleet.land({ ...keyOf(number), head });
      const read = ({ number }) => owner("GET", `${SHOP}/pulls/${number}`);
      const comments = ({ number }) => owner("GET", `${SHOP}/issues/${number}/comments`);

      for (const pull of [first, second]) await land(pull);
      const reason = expect.stringContaining("Not allowed to push to protected branch main");
      await expect.poll(() => fleet.queue()).toMatchObject([1, 2].map(() => ({ state: "paused", reason })));
      await expect
        .poll(() => comments(first))
        .toMatchObject([{ body: expect.stringContaining("is paused") }]);
      expect(await statusOf(first.head)).toBe("success");

      await owner("PATCH", `${SHOP}/branch_protections/main`, {
        enable_push: true,
        enable_push_whitelist: true,
        push_whitelist_usernames: ["gatekeeper"],
      });
      for (const pull of [first, second]) {
        const { landedAs } = await fleet.wait(keyOf(pull.number));
        await expect.poll(() => read(pull)).toMatchObject({ merged: true, merge_commit_sha: landedAs });
        expect((await owner("GET", `${SHOP}/git/commits/${landedAs}`)).parents).toHaveLength(parents);
      }

      await allowManualMerge(false);
      await land(third);
      const { landedAs } = await fleet.wait(keyOf(third.number));
      await expect.poll(() => read(third)).toMatchObject({ state: "closed", merged: false });
      const link = `${gitea.url}/owner/shop/commit/${landedAs}`;
      expect(await comments(third)).toMatchObject([{ body: expect.stringContaining(link) }]);
      expect((await owner("GET", `${SHOP}/branches/main`)).commit.id).toBe(landedAs);

      // Each was opened and closed, and Gitea's word of that has changed nothing.
      const reconciled = () => sql("select from engine.deliveries where seq = 0 and state = 'delivered'");
      await expect.poll(async () => (await reconciled()).length).toBeGreaterThanOrEqual(6);
      await expect.poll(() => fleet.deliveries()).toEqual([]);
      for (const { number, head } of pulls) {
        expect(await fleet.status(keyOf(number))).toMatchObject({ status: "merged", round: 1 });
        expect(await statusOf(head)).toBe("success");
      }
    },
    TIMEOUT_MS,
  );
});
