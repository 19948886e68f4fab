import { readdirSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { hasSandbox } from "../support/programs.ts";
import { makeProject, sh } from "../support/workspaces.ts";

const FILES = { "package.json": "{}", "src/a.js": "a\n" };
const setup = {
  run: "mkdir -p node_modules/tool && echo 1 > node_modules/tool/index.js && echo 2 > ~/.tool",
  cacheKey: ["package.json"],
  cachePaths: ["node_modules"],
};
const FOR_COMMANDS = { forCommands: true };
const output = async (workspace, line) => (await sh(workspace, line)).output;

describe.runIf(hasSandbox)("a tree for commands", () => {
  it.each([
    ["an overlay", true],
    ["a copy", false],
  ])("is its own as %s, whatever its neighbours do", async (_, overlay) => {
    const { gate, cache } = makeProject(FILES, { overlay });
    expect(await cache.probeOverlay()).toBe(overlay ? null : "GATEFLEET_TREES is copy");
    const workspaces = await gate("main", { setup });
    const [wrecked, other] = [await workspaces.open(FOR_COMMANDS), await workspaces.open(FOR_COMMANDS)];
    expect((await output(other, "stat -f -c %T .")) === "overlayfs\n").toBe(overlay);

    const wreck =
      "echo b > src/a.js; rm -r node_modules ~/.tool; mkdir node_modules; ls node_modules; cat src/a.js";
    expect(await output(wrecked, wreck)).toBe("b\n");
    const look = "cat src/a.js node_modules/tool/index.js ~/.tool; git status --short";
    expect(await output(other, look)).toBe("a\n1\n2\n");
    await workspaces.close();
    expect(await output(await (await gate("main", { setup })).open(FOR_COMMANDS), look)).toBe("a\n1\n2\n");
  });

  it("hides a committed report from the command, and gives the worker the one that is written", async () => {
    const workspace = await (await makeProject({ "out/old.xml": "old" }).gate()).open(FOR_COMMANDS);
    await workspace.clear("out/*.xml");
    expect(await output(workspace, "ls out; echo new > out/new.xml; ln -s /etc/hosts out/link.xml")).toBe("");
    expect(await workspace.find("out/*.xml")).toEqual(["out/new.xml"]);
    expect(String(await workspace.read("out/new.xml", 100))).toBe("new\n");
    expect(await workspace.read("out/link.xml", 10_000)).toBeNull();
  });

  it("lacks a tracked file that setup removed", async () => {
    const workspaces = await makeProject(FILES).gate("main", { setup: { run: "rm src/a.js" } });
    expect(await output(await workspaces.open(FOR_COMMANDS), "ls src")).toBe("");
  });

  it("keeps its setup cache from being pruned, for as long as it is used", async () => {
    const { gate, cache } = makeProject(FILES, { maxBytes: 1 });
    const workspaces = await gate("main", { setup });
    const workspace = await workspaces.open(FOR_COMMANDS);
    await cache.prune();
    expect(await output(workspace, "cat node_modules/tool/index.js")).toBe("1\n");
    await workspaces.close();
    await cache.prune();
    const [project] = readdirSync(join(cache.home, "projects"));
    expect(readdirSync(join(cache.home, "projects", project, "setups"))).toEqual([]);
  });

  it.each([true, false])("leaves nothing that a command wrote on the disk (overlay: %s)", async (overlay) => {
    const { gate, cache } = makeProject(FILES, { overlay });
    const workspaces = await gate();
    await sh(await workspaces.open(FOR_COMMANDS), "touch src/runaway ~/runaway /tmp/runaway");
    await workspaces.close();
    await cache.close();
    expect(readdirSync(cache.home, { recursive: true }).filter((path) => path.endsWith("runaway"))).toEqual(
      [],
    );
  });

  it("has no memory to write to, and is the first choice of the out-of-memory killer", async () => {
    const { gate, cache } = makeProject(FILES);
    const workspace = await (await gate()).open(FOR_COMMANDS);
    const disk = `${statfsSync(cache.home).type.toString(16)}\n`;
    expect(await output(workspace, "stat -f -c %t / /tmp /var/tmp /dev/shm")).toBe(disk.repeat(4));
    expect(await output(workspace, "touch /dev/a 2>/dev/null || cat /proc/self/oom_score_adj")).toBe(
      "1000\n",
    );
  });
});
