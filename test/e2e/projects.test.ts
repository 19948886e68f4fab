import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { gatefleet } from "../support/cli.ts";
import { KEY, openFleet } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import { EXTERNAL_POLICY } from "../support/scenes.ts";
import { startServer } from "../support/server.ts";
import { temporaryFolder } from "../support/temporary.ts";

const cliOf =
  (env) =>
  (...args) =>
    gatefleet(args, { env });

it("sets, shows and removes a project", async () => {
  const { fleet, database, home } = await openFleet();
  const cli = cliOf({ DATABASE_URL: database.url, GATEFLEET_HOME: home });
  const [{ path }, config] = [makeRepository(), join(temporaryFolder(), "policy.yaml")];
  writeFileSync(config, JSON.stringify(EXTERNAL_POLICY));
  await fleet.setProject({ id: "shop", repo: path, policy: EXTERNAL_POLICY });
  const set = async (...flags) =>
    (await cli("project", "set", "shop", "--config", config, "--json", ...flags)).json;
  expect((await set()).repo).toBe(path);
  expect((await set("--no-repo")).repo).toBeNull();

  await fleet.submit({ ...KEY, head: "v1" });
  expect((await cli("project", "show", "shop")).stdout).toMatch(/Open tasks: 1\n.*- name: ci/s);
  expect(await cli("project", "remove", "shop")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("1 open task: 42"),
  });
  expect((await cli("project", "remove", "shop", "--force")).stdout).toBe(
    "Removed project shop, and cancelled 1 task.\n",
  );
  expect(await fleet.listProjects()).toEqual([]);
});

it("lists no repository that was only given to `run`, but removes it by name", async () => {
  const cli = cliOf({ GATEFLEET_HOME: temporaryFolder() });
  const policy = {
    qa: [{ name: "tests", type: "command", run: "true" }],
    secops: [{ name: "secrets", type: "secrets" }],
  };
  const repository = makeRepository({ "gatefleet.yaml": JSON.stringify(policy) });
  repository.commitOn("work", { "a.txt": "1" });
  const { projectId } = (await cli("run", "--repo", repository.path, "--head", "work", "--json")).json;

  expect((await cli("project", "list", "--json")).json).toEqual([]);
  expect((await cli("doctor")).stdout).not.toContain(projectId);
  expect((await cli("project", "show", projectId, "--json")).json).toMatchObject({ registered: false });
  expect((await cli("project", "remove", projectId)).stdout).toBe(`Removed project ${projectId}.\n`);
});

it("links to the server that is running, unless it is told another address", async () => {
  const { database, home, sql } = await openFleet();
  const env = { DATABASE_URL: database.url, GATEFLEET_HOME: home };
  const linked = async (more, ...flags) =>
    new URL((await cliOf({ ...env, ...more })("token", "link", ...flags)).stdout).origin;
  const live = await startServer(env);
  const killed = await startServer(env);
  killed.child.kill("SIGKILL");
  await killed.ended;

  expect(await linked()).toBe(live.url);
  expect(await linked({}, "--port", "5000")).toBe("http://127.0.0.1:5000");
  expect(await linked({ GATEFLEET_PUBLIC_URL: "https://gates.example" })).toBe("https://gates.example");
  live.child.kill("SIGTERM");
  await live.ended;
  expect(await sql("select port from engine.servers where port = $1", [live.port])).toEqual([]);
});
