import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { bin, environment, gatefleet, startCli } from "../support/cli.ts";
import { approve, byTurn, runCommand, startFakeModel } from "../support/fake-model.ts";
import { has } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

const policy = (run, more = "") =>
  `qa:\n  - { name: tests, type: command, run: ${JSON.stringify(run)} }\nsecops:\n  - { name: secrets, type: secrets }\n${more}`;
const GOOD = policy("grep -q good state");

/** Only `run` ignores DATABASE_URL. */
const embedded = ({ env }) => ({ env: { GATEFLEET_HOME: env.GATEFLEET_HOME } });

function start(files = { state: "good\n", "gatefleet.yaml": GOOD }) {
  const [repository, home] = [makeRepository(files), temporaryFolder()];
  const options = { cwd: repository.path, env: { GATEFLEET_HOME: home, DATABASE_URL: "not a URL" } };
  function work(changes) {
    repository.git(
      "switch",
      "--quiet",
      ...(repository.git("branch", "--list", "feature/x") ? [] : ["--create"]),
      "feature/x",
    );
    return repository.commit(changes);
  }
  const serverRuns = () =>
    readdirSync(home, { recursive: true }).some((path) => path.endsWith("postmaster.pid"));
  return {
    repository,
    home,
    options,
    work,
    serverRuns,
    run: (...args) => gatefleet(["run", ...args], options),
  };
}

describe("gatefleet run", () => {
  it("takes a waiver of SecOps until --again, and none of QA once it has ended", async () => {
    const gates = ["qa", "secops"].map(
      (gate) => `${gate}: [{ name: ${gate}, type: command, run: "! grep ${gate} state" }]\n`,
    );
    const { run, work, options } = start({ state: "", "gatefleet.yaml": gates.join("") });
    async function overrideOn(state) {
      const head = work({ state });
      const { projectId, taskId } = (await run("--json")).json;
      return gatefleet(
        ["override", projectId, taskId, "--head", head, "--reason", "Known"],
        embedded(options),
      );
    }
    expect(await overrideOn("qa")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("nothing would run SecOps"),
    });
    await overrideOn("secops");
    expect(await run()).toMatchObject({ code: 0, stdout: expect.stringContaining("Failed: secops.") });
    expect(await run("--again", "--json")).toMatchObject({ code: 1, json: { waivers: [] } });
  });

  it("says how to answer its reviewer, and `approvals` leads there too", async () => {
    const model = await startFakeModel(byTurn(runCommand("echo hello"), approve()));
    const qa = [{ name: "review", type: "review", model: model.settings("anthropic") }];
    const { work, options } = start({
      "gatefleet.yaml": JSON.stringify({ qa, secops: [{ name: "secrets", type: "secrets" }] }),
    });
    const cli = (...args) => gatefleet(args, embedded(options));
    work({ state: "good\n" });
    const running = startCli(["run"], options);
    await running.printed("gatefleet approve ");
    const [, projectId] = /`gatefleet approvals (\S+)`/.exec((await cli("approvals")).stdout);
    const [{ id }] = (await cli("approvals", projectId, "--json")).json;
    expect(running.stdout).toContain(`gatefleet approve ${id}`);
    await cli("approve", id);
    expect((await running.ended).code).toBe(0);
  });

  it("judges a repository that has no policy, leaves it untouched, and stops its database", async () => {
    const manifest = JSON.stringify({ name: "x", scripts: { test: "node check.js" } });
    const { repository, run, work, serverRuns } = start({ "package.json": manifest, "check.js": "" });
    const head = work({ "check.js": 'throw new Error("one is not two");\n' });
    const bad = await run("--json");
    expect(bad).toMatchObject({
      code: 1,
      json: { status: "awaiting_correction", head, taskId: "feature-x" },
    });
    expect(bad.json.correction.diagnosis).toContain("one is not two");
    expect(bad.stderr).toContain("Policy: what `gatefleet init` would write for npm");

    work({ "check.js": "// fine\n" });
    repository.write({ "check.js": "process.exit(1)\n" });
    const good = await run();
    expect(good).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Uncommitted edits are left out"),
    });
    expect(good.stdout).not.toContain("\u001B");
    expect([repository.git("status", "--short"), serverRuns()]).toEqual(["M check.js", false]);
  });

  it("takes its policy from the base, never from the change, unless --config says so", async () => {
    const { run, work } = start();
    work({ state: "bad\n", "gatefleet.yaml": policy("true") });
    expect(await run()).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("Policy: gatefleet.yaml on main"),
    });
    expect(await run()).toMatchObject({ code: 1, stdout: expect.stringContaining("rejected before") });
    expect((await run("--again", "--json")).json.round).toBe(2);
    expect((await run("--config", "gatefleet.yaml")).code).toBe(0);
  });

  it("points to init when there are no tests, and then uses the uncommitted policy", async () => {
    const { repository, options, run, work } = start({ state: "good\n" });
    work({ "a.txt": "a\n" });
    expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining("gatefleet init") });
    expect((await gatefleet(["init"], options)).code).toBe(0);
    expect(await run()).toMatchObject({ code: 2, stderr: expect.stringMatching(/gatefleet\.yaml:5:/) });
    repository.write({ "gatefleet.yaml": GOOD });
    expect((await gatefleet(["init"], options)).code).toBe(2);
    expect(await run()).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Policy: the uncommitted"),
    });
  });

  it("compares the default branch with its upstream, and suggests a command that works when there is no diff", async () => {
    const { repository, options } = start();
    repository.commit({ "a.txt": "a\n" });
    const clone = temporaryFolder();
    execFileSync("git", ["clone", "--quiet", repository.path, clone]);
    const run = (...args) => gatefleet(["run", "--repo", clone, ...args], options);
    const nothing = await run();
    expect(nothing.code).toBe(2);
    expect((await run(.../`gatefleet run (.*)`/.exec(nothing.stderr)[1].split(" "))).code).toBe(0);

    writeFileSync(join(clone, "state"), "bad\n");
    repository.git("-C", clone, "commit", "--all", "--message", "Break it");
    expect(await run()).toMatchObject({ code: 1, stdout: expect.stringContaining("against origin/main") });
  });

  it("exits 1 when only the agent's fix passed, and 0 once that is taken as it says", async () => {
    const agent = 'agent: { type: command, run: "echo good again > state" }';
    const { repository, run, work } = start({ state: "good\n", "gatefleet.yaml": `${GOOD}${agent}\n` });
    const head = work({ state: "bad\n" });
    const { code, stdout } = await run();
    expect([code, repository.git("rev-parse", "HEAD"), repository.git("status", "--short")]).toEqual([
      1,
      head,
      "",
    ]);
    expect(await run("--json")).toMatchObject({ code: 1, json: { status: "awaiting_user", round: 2 } });
    repository.git(.../take it with `git (.*)`/.exec(stdout)[1].split(" "));
    expect(readFileSync(join(repository.path, "state"), "utf8")).toBe("good again\n");
    expect((await run()).code).toBe(0);
  });

  it.each(["SIGINT", "SIGKILL"])(
    "resumes after %s without running a finished check again, and runs no other task",
    async (signal) => {
      const shared = temporaryFolder();
      const check = (name, run) => ({ name, type: "command", run, mounts: [`${shared}:rw`] });
      const qa = [
        check("first", `echo $GATEFLEET_HEAD >> ${shared}/first`),
        check(
          "second",
          `grep -q quick state || { touch ${shared}/started; test -e ${shared}/go || sleep 600; }`,
        ),
      ];
      const { repository, options, run, work } = start({
        state: "good\n",
        "gatefleet.yaml": JSON.stringify({ qa, secops: [{ name: "guard", type: "guard" }] }),
      });
      const other = repository.commitOn("other", { state: "quick\n" });
      const head = work({ "a.txt": "a\n" });
      const first = startCli(["run"], options);
      await expect.poll(() => existsSync(join(shared, "started"))).toBe(true);
      first.child.kill(signal);
      expect(await first.ended).toMatchObject(signal === "SIGINT" ? { code: 130 } : { signal });

      expect((await run("--head", "other")).code).toBe(0);
      writeFileSync(join(shared, "go"), "");
      expect(await run("--json")).toMatchObject({ code: 0, json: { round: 1 } });
      expect(readFileSync(join(shared, "first"), "utf8")).toBe(`${head}\n${other}\n`);
    },
  );

  it("exits 3 when it cannot judge, and tries again when it is run again", async () => {
    const tools = temporaryFolder();
    const qa = [{ name: "tests", type: "command", run: `${tools}/tester`, mounts: [tools] }];
    const { run, work } = start({
      "gatefleet.yaml": JSON.stringify({ qa, secops: [{ name: "guard", type: "guard" }] }),
    });
    work({ "a.txt": "a\n" });
    expect(await run("--json")).toMatchObject({ code: 3, json: { blocked: { origin: "infra" } } });
    writeFileSync(join(tools, "tester"), "#!/bin/sh\n", { mode: 0o755 });
    expect((await run()).code).toBe(0);
  });

  it.runIf(has("script") && process.platform === "linux")("keeps a live line on a terminal", () => {
    const { options, work } = start({ "gatefleet.yaml": policy("sleep 1") });
    work({ "a.txt": "a\n" });
    const command = `"${process.execPath}" "${bin()}" run`;
    const { stdout, status } = spawnSync("script", ["-qec", command, "/dev/null"], {
      ...options,
      env: environment(options.env),
      encoding: "utf8",
    });
    expect(status).toBe(0);
    expect(
      stdout.split("\r\u001B[K").filter((part) => part.includes('Waiting on QA check "tests"')).length,
    ).toBeGreaterThan(1);
  });
});
