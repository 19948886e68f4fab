import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, it, onTestFinished } from "vitest";
import { bin, environment } from "../support/cli.ts";
import { makeRepository } from "../support/repository.ts";
import { openServer } from "../support/server.ts";
import { BROKEN_TILL, SHOP_FILES, shopPolicy, TILL } from "../support/shop.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { openWorkingTree } from "../support/working-tree.ts";

/** The official client on a real `gatefleet mcp`. `call` gives a result's text, after "Error: " if it is one. */
async function connect({ cwd, env }) {
  const client = new Client({ name: "test", version: "1" });
  const server = {
    command: process.execPath,
    args: [bin(), "mcp"],
    cwd,
    env: environment(env),
    stderr: "ignore",
  };
  await client.connect(new StdioClientTransport(server));
  onTestFinished(() => client.close());
  async function call(name, input = {}) {
    const { content, isError } = await client.callTool({ name, arguments: input });
    return `${isError ? "Error: " : ""}${content[0].text}`;
  }
  return { client, call };
}

/** A check that notes each start in `folder`, and waits there for a file named `go`. */
function slowCheck() {
  const folder = temporaryFolder();
  const run = `mktemp ${folder}/run-XXXXXX; until [ -e ${folder}/go ]; do sleep 0.05; done`;
  const runs = () => readdirSync(folder).filter((name) => name !== "go").length;
  return {
    check: { run, mounts: [`${folder}:rw`] },
    runs,
    release: () => writeFileSync(join(folder, "go"), ""),
  };
}

describe("gatefleet mcp", () => {
  it("checks the working tree with no fleet, and has no tool for an operator's actions", async () => {
    const { write, options } = openWorkingTree();
    const { client, call } = await connect(options);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name)).toEqual(["check", "submit", "wait", "status", "logs"]);

    expect(await call("check")).toContain("nothing to judge");
    write({ "till.js": BROKEN_TILL });
    expect(await call("check")).toMatch(/rejected it[^]*-1 !== 5[^]*Do not delete, skip or weaken a test/);
    write({ "till.js": `${TILL}// Fixed.\n` });
    expect(await call("check", { waitSeconds: 600 })).toBe("The change passed.");
    expect(await call("status")).toMatch(/^Error: .*GATEFLEET_TOKEN/);
  });

  it("goes on with a check that outlasts a call, and starts again only if the files change", async () => {
    const { check, runs, release } = slowCheck();
    const { write, options } = openWorkingTree({ check });
    const { call } = await connect(options);
    const peek = () => call("check", { waitSeconds: 0.1 });
    write({ "notes.md": "One.\n" });
    expect(await peek()).toContain("Call `check` again");
    await expect.poll(runs).toBe(1);
    expect(await peek()).toContain("Call `check` again");

    write({ "notes.md": "Two.\n" });
    expect(await peek()).toContain("Call `check` again");
    await expect.poll(runs).toBe(2);
    release();
    expect(await Promise.all([call("check"), call("check")])).toEqual(Array(2).fill("The change passed."));
    expect(runs()).toBe(2);
  });

  it("stops its check and its database when the client leaves", async () => {
    const { check, runs } = slowCheck();
    const { write, options, home } = openWorkingTree({ check });
    const { client, call } = await connect(options);
    write({ "notes.md": "One.\n" });
    await call("check", { waitSeconds: 0 });
    await expect.poll(runs).toBe(1);
    const serverRuns = () => existsSync(join(home, "postgres/data/postmaster.pid"));
    expect(serverRuns()).toBe(true);
    await client.close();
    await expect.poll(serverRuns).toBe(false);
  });

  it("takes a change through a fleet with an agent's token", async () => {
    const { fleet, url, as, server } = await openServer();
    const repository = makeRepository(SHOP_FILES);
    await fleet.setProject({ id: "shop", repo: repository.path, policy: shopPolicy() });
    const { token } = await as("agent", "shop");
    const { call } = await connect({
      cwd: temporaryFolder(),
      env: { GATEFLEET_URL: `${url}/`, GATEFLEET_TOKEN: token },
    });
    const key = { projectId: "shop", taskId: "bug#7+a" };

    repository.commitOn("work", { "till.js": BROKEN_TILL });
    const submission = { ...key, head: "work", description: "Mend the till", metadata: { thread: 7 } };
    expect(await call("submit", submission)).toContain("is awaiting_qa");
    expect(await call("wait", { ...key, waitSeconds: 0.1 })).toContain("Call `wait` to go on waiting");
    await fleet.startWorker();
    expect(await call("wait", key)).toMatch(/Mend the till[^]*-1 !== 5[^]*call `submit` for the same task/);
    expect(await call("logs", { ...key, check: "tests" })).toMatch(
      /== Round 1: tests \(change\)[^]*-1 !== 5/,
    );
    expect(await call("submit", { ...submission, taskId: "fresh-cap" })).toMatch(/^Error: .*bug#7\+a/);
    expect(await call("submit", { ...submission, base: "work" })).toMatch(/^Error: .*base/);

    repository.commitOn("work", { "till.js": `${TILL}// Fixed.\n` });
    await call("submit", { ...key, head: "work" });
    expect(await call("wait", key)).toContain("The change passed.");
    expect(await call("status", key)).toContain("is awaiting_user, in round 2");
    expect(await call("status")).toMatch(/^shop\/bug#7\+a: awaiting_user, round 2, at \w+$/);
    expect((await fleet.status(key)).metadata).toEqual({ thread: 7 });

    expect(await call("status", { projectId: "other" })).toMatch(/^Error: .*limited to the project/);
    expect(await call("status", { ...key, taskId: ".." })).toMatch(/^Error: .*taskId/);
    expect(await call("check")).toMatch(/^Error: .*not a git repository/);
    await server.stop(0);
    expect(await call("status")).toMatch(/^Error: .*cannot be reached/);
  });
});
