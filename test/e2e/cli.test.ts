import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { gatefleet, startCli, startWorker } from "../support/cli.ts";
import { makeDatabase } from "../support/database.ts";
import { freePort } from "../support/pgbouncer.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

const POLICY = `qa:
  - name: tests
    type: command
    run: printf '\\033[2Jstate is '; cat state; grep -q good state
secops:
  - { name: secrets, type: secrets }
`;

async function start() {
  const [database, repository, cwd] = [
    await makeDatabase(),
    makeRepository({ state: "good\n" }),
    temporaryFolder(),
  ];
  const env = { DATABASE_URL: database.url, GATEFLEET_HOME: join(cwd, "home") };
  const cli = (line, more) => gatefleet(line.split(" "), { cwd, env: { ...env, ...more } });
  writeFileSync(join(cwd, "policy.yaml"), POLICY);
  expect((await cli(`project set shop --repo ${repository.path} --config policy.yaml`)).code).toBe(0);
  return { ...database, repository, cwd, env, cli };
}

it("drives a task from submit to pass, with the contract's exit codes", async () => {
  const { repository, env, cli } = await start();
  const bad = repository.commitOn("work", { state: "bad\n" });
  expect(
    (await cli('submit shop 42 --head work --description Fix --metadata {"thread":7} --json')).json,
  ).toMatchObject({
    metadata: { thread: 7 },
    status: "awaiting_qa",
    head: bad,
  });
  expect(await cli("wait shop 42 --timeout 0.1 --json")).toMatchObject({
    code: 4,
    json: { waitingOn: "a free worker, to run QA" },
  });

  for (const line of ["status shop 42", "status --search FIX"])
    expect((await cli(line)).stdout).toContain("a worker, but none is alive");
  expect((await cli("status --search nothing")).stdout).toBe("No tasks.\n");

  const worker = await startWorker(env, ["--concurrency", "1"]);
  expect(await cli("wait shop 42 --json")).toMatchObject({
    code: 1,
    json: { correction: { gate: "qa", remaining: 2 } },
  });
  expect((await cli("logs shop 42")).stdout).toMatch(
    /^== Round 1, QA: tests\n\$ printf .*\nstate is bad\n\n== .*\n.* \(on the base\)\nstate is good\n$/,
  );
  expect((await cli("status")).stdout).toMatch(
    /shop +42 +awaiting_correction +1 +\w{10} +the agent, to fix 1 QA finding/,
  );

  expect((await cli(`cancel shop 42 --head ${repository.base} --json`)).json.error.code).toBe("conflict");
  expect((await cli(`retry shop 42 --head ${bad.slice(0, 7)} --reason Flaky --json`)).json.round).toBe(2);
  await cli("wait shop 42");
  expect((await cli(`override shop 42 --head ${bad.slice(0, 10)} --reason Known`)).code).toBe(0);
  expect(await cli(`wait shop 42 --head ${bad}`)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/awaiting_user \(waived\)[^]*: Known\n {2}Failed: tests\.\n/),
  });
  expect((await cli(`wait shop 42 --head ${repository.base}`)).code).toBe(1);
  await cli("cancel shop 42 --reason Done");
  expect((await cli("wait shop 42")).code).toBe(1);
  expect((await cli("events shop 42")).stdout).toMatch(
    /Retried by .*: Flaky[^]*Waived by .*: Known[^]*Cancelled by .*: Done/,
  );

  worker.child.kill("SIGTERM");
  expect((await worker.ended).code).toBe(0);
  const aboutTasks = worker.lines().filter(({ msg }) => !msg.startsWith("worker "));
  expect(aboutTasks.map(({ msg }) => msg)).toContain("verdict");
  for (const line of aboutTasks) {
    expect(line).toMatchObject({
      project: "shop",
      task: "42",
      gate: expect.stringMatching(/qa|secops/),
      round: expect.any(Number),
    });
  }
});

it("answers bad input with one message and exit code 2, and writes nothing", async () => {
  const { repository, cwd, cli, sql } = await start();
  writeFileSync(join(cwd, "typo.yaml"), POLICY.replace("    run:", "    runn:"));
  repository.commitOn("work", { "a.txt": "a\n" });
  const cases = [
    ["submit nobody 42 --head work", 'no project "nobody"'],
    ["submit shop 42 --head missing", '"missing"'],
    ["submit shop 42 --head=--upload-pack=x", "not a flag or a path"],
    ["submit shop 42 --head work --base ../x", "not a flag or a path"],
    ["submit shop ../42 --head work", "taskId"],
    ["submit --head work -- shop -42", "taskId"],
    ["submit shop 42", "--head"],
    ["wait shop 42", "no task shop/42"],
    ["wait shop 42 --timeout soon", "must be a number"],
    ["status nobody", 'no project "nobody"'],
    ["override shop 42 --head work", "--reason"],
    [`project set mall --repo ${repository.path} --config typo.yaml`, "typo.yaml:4:"],
    [`project set mall --repo ${repository.path} --config none.yaml`, "none.yaml"],
    [`project set mall --repo ${cwd}/none --config policy.yaml`, `${cwd}/none`],
    ["project set mall --repo https://me:hunter2@127.0.0.1/x --config policy.yaml", "password"],
    ["project set mall --config policy.yaml", "needs a repository"],
    ["submit shop 42 --head main --metadata thread=7", "--metadata must be JSON"],
    ["worker --concurrency 0", "concurrency"],
    ["sumbit", "Did you mean submit"],
  ];
  for (const [line, said] of cases) {
    const { code, stdout, stderr } = await cli(line);
    expect({ line, code, stdout, stderr }).toEqual({
      line,
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(said),
    });
    expect(stderr).not.toMatch(/\n +at |hunter2/);
  }
  expect(await sql("select id from engine.projects union all select task_id from engine.tasks")).toEqual([
    { id: "shop" },
  ]);
  expect((await cli("status shop 42 --json")).json.error.code).toBe("not_found");
});

describe("what cannot be reached", () => {
  it("is exit code 3 for the database and for a repository, without the password", async () => {
    const { cli } = await start();
    const port = await freePort();
    const database = await cli("status", { DATABASE_URL: `postgres://me:hunter2@127.0.0.1:${port}/x` });
    expect(database).toMatchObject({
      code: 3,
      stderr: `gatefleet: Cannot reach the database at 127.0.0.1:${port}: connect ECONNREFUSED 127.0.0.1:${port}\n`,
    });
    const repository = await cli(
      `project set mall --repo http://127.0.0.1:${port}/x.git --config policy.yaml`,
    );
    expect(repository).toMatchObject({ code: 3, stderr: expect.stringContaining(`127.0.0.1:${port}/x.git`) });
    expect(await cli("status", { DATABASE_URL: "mysql://x" })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("DATABASE_URL"),
    });
  });

  it("keeps a worker from starting if it is the sandbox, and doctor says what is missing", async () => {
    const { cwd, env, cli, repository } = await start();
    writeFileSync(
      join(cwd, "bwrap"),
      "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n",
      { mode: 0o755 },
    );
    const broken = { PATH: `${cwd}:${process.env.PATH}`, GATEFLEET_SANDBOX: "bwrap" };
    expect(await startCli(["worker"], { env: { ...env, ...broken } }).ended).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("GATEFLEET_SANDBOX=none"),
    });

    expect((await cli("doctor")).code).toBe(0);
    writeFileSync(join(cwd, "policy.yaml"), POLICY.replace("printf", "no-such-tester"));
    await cli(`project set shop --repo ${repository.path} --config policy.yaml`);
    const { code, json } = await cli("doctor --json", broken);
    expect([code, ...json.checks.filter(({ ok }) => !ok).map(({ name }) => name)]).toEqual([
      2,
      "Sandbox",
      "Project shop",
    ]);
  });
});
