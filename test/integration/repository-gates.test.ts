import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { KEY, openFleet, pass, verdictsOf } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { noise } from "../support/secrets.ts";

const TOKEN = ["ghp", "Zq8rT3vXk1LmN9pQw4Ys7Bd2Hf6Jc0Ga5Ue1"].join("_");
const TESTS = { name: "tests", type: "command", run: "cat state && grep -q good state" };

async function start(policy = {}, options = {}) {
  const [opened, repository] = [await openFleet(), makeRepository({ state: "good\n" })];
  const { fleet } = opened;
  await fleet.setProject({
    id: "shop",
    repo: repository.path,
    policy: { qa: [TESTS], secops: [{ name: "secrets", type: "secrets" }], ...policy },
  });
  await fleet.startWorker(options);
  async function judge(head) {
    await fleet.submit({ ...KEY, head });
    return fleet.wait(KEY);
  }
  return { ...opened, repository, judge };
}

describe("a change in a repository", () => {
  it("is scanned from its merge base, and judged by the project's policy and not its own", async () => {
    const { repository, judge } = await start();
    const head = repository.commitOn("work", { state: "bad\n", "gatefleet.yaml": "qa: []\n" });
    repository.commit({ "later.txt": `${TOKEN}\n` });
    expect(await judge("work")).toMatchObject({
      status: "awaiting_correction",
      head,
      base: repository.base,
      baseBranch: "main",
    });
    repository.commitOn("work", { state: "good again\n" });
    expect((await judge("work")).status).toBe("awaiting_user");
  });

  it("starts at QA again after a force-push that follows the pass", async () => {
    const { repository, judge } = await start();
    repository.commitOn("work", { "a.txt": "a\n" });
    await judge("work");
    repository.git("branch", "--force", "work", repository.commitOn("other", { state: "bad\n" }));
    expect(verdictsOf(await judge("work"))).toEqual([
      "1 qa approved",
      "1 secops approved",
      "2 qa changes_requested",
    ]);
  });

  it.each(["policy", "base"])("is not waived for a %s that no gate has seen", async (what) => {
    const secops = [{ name: "scan", type: "command", run: "! test -e a.txt" }];
    const { fleet, repository, judge } = await start({ secops, maxCorrections: 0 });
    repository.git("branch", "release");
    const head = repository.commitOn("work", { "a.txt": "a\n" });
    expect((await judge("work")).blocked.origin).toBe("policy");

    const qa = what === "policy" ? [{ ...TESTS, run: "! test -e a.txt" }] : [TESTS];
    await fleet.setProject({ id: "shop", repo: repository.path, policy: { qa, secops, maxCorrections: 0 } });
    await fleet.submit({ ...KEY, head: "work", base: what === "base" ? "release" : undefined });
    await expect(fleet.override({ ...KEY, head, reason: "Fine." })).rejects.toThrow("no gate has seen");
    await fleet.retry(KEY);
    expect((await fleet.wait(KEY)).verdicts[2]).toMatchObject({ round: 2, gate: "qa" });
  });

  it("loses a waiver when it is judged under another policy", async () => {
    const { fleet, repository, judge } = await start();
    const head = repository.commitOn("work", { state: "bad\n" });
    await judge("work");
    await fleet.override({ ...KEY, head, reason: "Known." });
    expect((await fleet.wait(KEY)).status).toBe("awaiting_user");
    const policy = { qa: [{ ...TESTS, name: "stricter" }], secops: [{ name: "secrets", type: "secrets" }] };
    await fleet.setProject({ id: "shop", repo: repository.path, policy });
    expect((await judge("work")).status).toBe("awaiting_correction");
  });

  it("is rejected when it is empty", async () => {
    const { repository, judge } = await start();
    repository.commitOn("work", {});
    expect((await judge("work")).correction.findings).toMatchObject([{ rule: "empty-change" }]);
  });

  it("says so when paths leave a gate nothing to run, and counts a file that was moved out of them", async () => {
    const { repository, judge } = await start({ qa: [{ ...TESTS, paths: ["state"] }] });
    repository.commitOn("work", { "a.txt": "a\n" });
    expect((await judge("work")).verdicts[0]).toMatchObject({
      verdict: "approved",
      note: expect.stringContaining("No check applied"),
    });
    repository.commitOn("work", { state: null, moved: "good\n" });
    expect((await judge("work")).status).toBe("awaiting_correction");
  });

  it("is at fault for a failing setup only if setup works on the base", async () => {
    const { fleet, repository, judge } = await start({
      setup: { run: "grep -q good state" },
      qa: [TESTS, { ...TESTS, name: "more" }],
    });
    repository.commitOn("work", { state: "bad\n" });
    const task = await judge("work");
    expect(task.verdicts[0].checks).toMatchObject([
      { findings: [{ rule: "setup-failed" }] },
      { outcome: "skipped" },
    ]);
    const [{ repo, policy }] = await fleet.listProjects();
    await fleet.setProject({ id: "shop", repo, policy: { ...policy, setup: { run: "false" } } });
    expect(await judge("work")).toMatchObject({ blocked: { origin: "infra" }, corrections: { qa: 1 } });
  });

  it("gives a custom check a pristine checkout when it asks", async () => {
    async function look({ workspace }) {
      const { path } = await workspace();
      seen.push(readFileSync(join(path, "state"), "utf8"));
      writeFileSync(join(path, "state"), "spoiled");
      return pass();
    }
    const seen = [];
    const { repository, judge } = await start(
      { qa: ["one", "two"].map((name) => ({ name, type: "custom" })) },
      { checks: { one: look, two: look } },
    );
    repository.commitOn("work", { state: "new\n" });
    await judge("work");
    expect(seen).toEqual(["new\n", "new\n"]);
  });

  it("has its secrets, and passed values, masked wherever QA or the agent prints them", async () => {
    vi.stubEnv("REGISTRY_PASSWORD", "correct horse battery");
    const leak = { run: 'cat config.js; echo "$REGISTRY_PASSWORD"; exit 1', env: ["REGISTRY_PASSWORD"] };
    const qa = [
      { ...TESTS, ...leak },
      { name: "ci", type: "external" },
    ];
    const { fleet, repository, sql, logs } = await start({ qa, agent: { type: "command", ...leak } });
    const head = repository.commitOn("work", { "config.js": `const token = "${TOKEN}";\n` });
    await fleet.submit({ ...KEY, head, description: `Use ${TOKEN}, or API_KEY=${noise(24)}` });
    await fleet.postResult({
      ...KEY,
      head,
      name: "ci",
      outcome: "failed",
      findings: [{ rule: "ci", severity: "error", message: TOKEN }],
    });
    expect((await fleet.wait(KEY)).blocked).toEqual({
      origin: "agent",
      reason: expect.stringContaining('token = "[masked]"'),
    });

    const tables = await sql(
      "select schemaname || '.' || tablename as name from pg_tables where schemaname like 'engine%'",
    );
    const everything = JSON.stringify([
      logs,
      await Promise.all(tables.map(({ name }) => sql(`select t::text from ${name} t`))),
    ]);
    expect(everything).toContain("[masked]");
    for (const secret of [TOKEN, noise(24), "correct horse battery"])
      expect(everything).not.toContain(secret);
  });
});

describe("a command agent", () => {
  const agent = { type: "command", run: 'grep -q \'"gate":"qa"\' && echo good, fixed > state' };

  it("lands its fix on the submitted branch, and on a branch of its own for a bare commit", async () => {
    const { repository, judge } = await start({ agent });
    repository.commitOn("work", { state: "bad\n" });
    expect(await judge("work")).toMatchObject({
      status: "awaiting_user",
      round: 2,
      head: repository.git("rev-parse", "work"),
    });
    const bare = repository.commitOn("other", { state: "worse\n" });
    expect(await judge(bare)).toMatchObject({
      status: "awaiting_user",
      head: repository.git("rev-parse", "gatefleet/42"),
    });
    expect(repository.git("rev-parse", "other")).toBe(bare);
  });

  it("never pushes to the base branch", async () => {
    const { repository, judge } = await start({ agent });
    expect(await judge("main")).toMatchObject({
      status: "awaiting_user",
      head: repository.git("rev-parse", "gatefleet/42"),
    });
    expect(repository.git("rev-parse", "main")).toBe(repository.base);
  });

  it("has no commit judged that the remote refused, and is not paid again when the push is retried", async () => {
    const { fleet, repository, judge } = await start({ agent });
    const hook = join(repository.path, ".git/hooks/pre-receive");
    writeFileSync(hook, "#!/bin/sh\necho protected branch; exit 1\n", { mode: 0o755 });
    const head = repository.commitOn("work", { state: "bad\n" });
    expect(await judge("work")).toMatchObject({
      head,
      round: 1,
      blocked: { reason: expect.stringContaining("protected branch") },
    });
    writeFileSync(hook, "#!/bin/sh\n");
    await fleet.retry(KEY);
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", corrections: { qa: 1 } });
    expect((await fleet.events(KEY)).filter(({ type }) => type === "fixed")).toHaveLength(1);
  });

  it("never overwrites a push that came while it worked; that push is judged instead", async () => {
    const shared = temporaryFolder();
    execFileSync("mkfifo", [join(shared, "go")]);
    const { fleet, repository } = await start({
      agent: { ...agent, run: `cat ${shared}/go; ${agent.run}`, mounts: [`${shared}:rw`] },
    });
    repository.commitOn("work", { state: "bad\n" });
    await fleet.submit({ ...KEY, head: "work" });
    await expect.poll(async () => (await fleet.status(KEY)).status).toBe("awaiting_correction");
    const theirs = repository.commitOn("work", { state: "good, by a person\n" });
    await writeFile(join(shared, "go"), "");
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", head: theirs });
    expect(repository.git("rev-parse", "work")).toBe(theirs);
  });
});

describe("a custom agent", () => {
  it("is given the correction, and may submit from inside", async () => {
    async function mine({ diagnosis }, { projectId, taskId }) {
      const head = repository.commitOn("work", {
        state: diagnosis.includes("bad") ? "good now\n" : "no idea\n",
      });
      await fleet.submit({ projectId, taskId, head });
    }
    const { fleet, repository, judge } = await start(
      { agent: { type: "custom", name: "mine" } },
      { agents: { mine } },
    );
    repository.commitOn("work", { state: "bad\n" });
    expect(await judge("work")).toMatchObject({ status: "awaiting_user", round: 2 });
  });

  it.each([
    ["fails", () => Promise.reject(new Error("out of ideas")), "out of ideas"],
    ["stays silent", () => {}, "submitted no new commit"],
  ])("blocks the task when it %s", async (_, mine, reason) => {
    const { repository, judge } = await start(
      { agent: { type: "custom", name: "mine", timeoutSeconds: 0.3 } },
      { agents: { mine } },
    );
    repository.commitOn("work", { state: "bad\n" });
    expect((await judge("work")).blocked).toEqual({
      origin: "agent",
      reason: expect.stringContaining(reason),
    });
  });
});
