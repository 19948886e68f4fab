import { execFileSync } from "node:child_process";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { bin, environment, gatefleet, startProgram } from "../support/cli.ts";
import { startGitea } from "../support/gitea.ts";
import { freePort } from "../support/pgbouncer.ts";
import { has } from "../support/programs.ts";
import { temporaryFolder } from "../support/temporary.ts";

const GUIDE = readFileSync("docs/guide.md", "utf8");
const SHOP = "/repos/acme/shop";
const TIMEOUT_MS = 240_000;
const SECRET = "a secret for webhooks";
const STATUS = /Require the status `(.+?)`/.exec(GUIDE)[1];
/** Stands in for Claude Code. It fixes the bug only if its prompt names the test that failed. */
const CLAUDE = "#!/bin/sh\ngrep -q 'Newly failing: adds' && sed -i 's/a - b/a + b/' till.js\n";

/** What the guide has a person do in Gitea's own pages, before the repository has a branch. */
async function openForge() {
  const gitea = await startGitea();
  const [owner, bot] = [await gitea.addUser("acme"), await gitea.addUser("gatefleet")];
  await owner("POST", "/user/repos", { name: "shop", private: true, default_branch: "main" });
  await owner("PUT", `${SHOP}/collaborators/gatefleet`, { permission: "write" });
  const scopes = GUIDE.match(/(?<=`)(write|read):\w+(?=`)/g);
  const { sha1: token } = await bot("POST", "/users/gatefleet/tokens", { name: "gatefleet", scopes });
  return { gitea, owner, token };
}

/** The rest of the guide's table of settings. */
async function setUpRepository(owner, port) {
  const url = /`(http:\S+\/webhooks\/gitea)`/.exec(GUIDE)[1].replace("4870", port);
  const config = { url, content_type: "json", secret: SECRET };
  await owner("POST", `${SHOP}/hooks`, { type: "gitea", active: true, events: ["pull_request"], config });
  await owner("POST", `${SHOP}/branch_protections`, {
    rule_name: "main",
    enable_status_check: true,
    status_check_contexts: [STATUS],
    enable_push: true,
    enable_push_whitelist: true,
    push_whitelist_usernames: ["gatefleet"],
  });
  await owner("PATCH", SHOP, { has_pull_requests: true, allow_manual_merge: true });
}

it.runIf(has("gitea"))("follows the guide to a landed pull request", { timeout: TIMEOUT_MS }, async () => {
  const { gitea, owner, token } = await openForge();
  const [cwd, programs, port] = [temporaryFolder(), temporaryFolder(), String(await freePort())];
  const git = (...args) => execFileSync("git", args, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
  git("clone", gitea.pushUrl("acme", "acme/shop"), ".");
  git("symbolic-ref", "HEAD", "refs/heads/main");
  git("config", "user.name", "test");
  git("config", "user.email", "test@example.com");

  const page = GUIDE.replaceAll("https://git.example", gitea.url)
    .replace("<token>", token)
    .replace("<secret>", SECRET);
  // These two programs replace the first block, which installs them.
  const [, ...blocks] = [...page.matchAll(/^```sh\n([^]*?)^```/gm)].map(([, text]) => text);
  symlinkSync(bin(), join(programs, "gatefleet"));
  writeFileSync(join(programs, "claude"), CLAUDE, { mode: 0o755 });
  const env = environment({
    GATEFLEET_HOME: temporaryFolder(),
    GATEFLEET_PORT: port,
    PATH: `${programs}:${process.env.PATH}`,
  });
  const start = (script) => startProgram(["sh", "-ec", script], { cwd, env });
  /** Runs the guide's next block, and returns what it printed. */
  async function next(exitCode = 0) {
    const block = blocks.shift();
    const { code, stdout, stderr } = await start(block).ended;
    expect(code, `${block}\n${stdout}${stderr}`).toBe(exitCode);
    return stdout;
  }
  const statusOf = async (commit) =>
    (await owner("GET", `${SHOP}/commits/${commit}/status`)).statuses?.find(
      ({ context }) => context === STATUS,
    )?.status;

  await next();
  expect(await next()).toContain(".claude/settings.json");
  expect(await next(1)).toContain("Newly failing: adds");
  const faulty = git("rev-parse", "HEAD");
  await next();
  await setUpRepository(owner, port);

  // With `exec`, the signal reaches the fleet, which then stops its embedded database.
  const fleet = start(blocks.shift().replace("gatefleet up", "exec $&"));
  onTestFinished(async () => {
    fleet.child.kill("SIGTERM");
    await fleet.ended;
  });
  await fleet.printed("worker ready");
  expect(await next()).toContain(`http://127.0.0.1:${port}/#sign-in=`);

  await next();
  // Gitea learns of a pushed branch a moment later.
  await expect.poll(() => owner("GET", `${SHOP}/branches/discount`)).toMatchObject({ name: "discount" });
  await owner("POST", `${SHOP}/pulls`, { title: "Add a discount", head: "discount", base: "main" });
  await expect.poll(() => statusOf(faulty)).toBeDefined();
  expect(await next()).toMatch(/Correction sent[^]*The agent made[^]*SecOps approved/);
  expect(await statusOf(faulty)).toBe("failure");

  expect(await next()).toContain("+export const total = (a, b, discount = 0) => a + b - discount;");
  const { json: task } = await gatefleet(["status", "shop", "pr-1", "--json"], { env });
  expect(task).toMatchObject({ status: "merged", round: 2, head: git("rev-parse", "HEAD") });
  await expect.poll(() => statusOf(task.head)).toBe("success");
  await expect
    .poll(() => owner("GET", `${SHOP}/pulls/1`))
    .toMatchObject({ merged: true, merge_commit_sha: task.landedAs });
  expect(blocks).toEqual([]);
});
