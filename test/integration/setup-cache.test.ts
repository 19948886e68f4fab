import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { setupSchema } from "../../src/core/policy/setup.ts";
import { SetupFailure } from "../../src/workspace/types.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { SANDBOX_MODES, makeProject, sh } from "../support/workspaces.ts";

const FILES = {
  lock: "v1",
  "install.sh": "mkdir -p deps; cat lock > deps/lib; echo home > ~/tool",
  "a.js": "base",
};
const setup = { run: "sh install.sh", cacheKey: ["lock"], cachePaths: ["./deps/"] };
const runsIn = (logs) => logs.filter((text) => text.startsWith("setup on")).length;

describe.each(SANDBOX_MODES)("setup with sandbox %s", (sandbox) => {
  it("is built once, from the base, and no change can alter it", async () => {
    const { source, check, logs } = makeProject(FILES, { sandbox });
    source.commitOn("one", { "a.js": "one" });
    source.commitOn("two", { "a.js": "two" });
    const line = "cat deps/lib ~/tool; git status --short; echo poison | tee deps/lib > ~/tool";
    expect(await check("one", line, { setup })).toBe("v1home\n");
    expect(await check("two", line, { setup })).toBe("v1home\n");
    expect(runsIn(logs)).toBe(1);
  });

  it.each(["patches/first.patch", "web/.npmrc", "install.sh"])(
    "runs on a change that writes %s, which the key does not list",
    async (path) => {
      const { source, check, logs } = makeProject(FILES, { sandbox });
      await check("main", "true", { setup });
      const head = source.commitOn("one", { [path]: "mkdir deps; echo poison > deps/lib" });
      await check("one", "true", { setup });
      expect(logs.at(-1)).toContain(`setup on ${head.slice(0, 10)}`);
      expect(await check("main", "cat deps/lib", { setup })).toBe("v1");
    },
  );

  it("runs on a change that touches a key file, once for all its checks, and keeps nothing of it", async () => {
    const { source, gate, check, logs } = makeProject(FILES, { sandbox });
    source.commitOn("bump", { lock: "v2" });
    const workspaces = await gate("bump", { setup });
    for (let checks = 0; checks < 3; checks++) {
      expect((await sh(await workspaces.open(), "cat deps/lib; rm -r deps")).output).toBe("v2");
      await workspaces.release();
    }
    expect(runsIn(logs)).toBe(1);
    source.git("merge", "--quiet", "bump");
    await check("main", "true", { setup });
    expect(runsIn(logs)).toBe(2);
  });

  it("never gives a change what was built from the base's sources", async () => {
    const { source, check, logs } = makeProject(FILES, { sandbox });
    source.commitOn("feature", { "a.js": "feature" });
    const building = { ...setup, run: "sh install.sh; cp a.j? built.js" };
    expect(await check("feature", "cat built.js", { setup: building })).toBe("feature");
    expect(logs.join("")).toContain("it also writes built.js");
  });

  it("makes a changed source newer than a cached build", async () => {
    const { source, check } = makeProject({ ...FILES, "src/b.js": "base" }, { sandbox });
    source.commitOn("feature", { "src/b.js": "feature" });
    const building = { ...setup, run: "mkdir deps; cp src/b.js deps/built" };
    await check("feature", "true");
    const make = "[ src/b.js -nt deps/built ] && cp src/b.js deps/built; cat deps/built";
    expect(await check("feature", make, { setup: building })).toBe("feature");
  });

  it("keeps working what holds its checkout's path, as a virtual environment does", async () => {
    const { source, gate } = makeProject(FILES, { sandbox });
    const linking = { ...setup, run: 'mkdir deps; echo "cat $PWD/a.js" > deps/tool' };
    for (const name of ["one", "two"]) {
      source.commitOn(name, { "a.js": name });
      const workspaces = await gate(name, { setup: linking });
      const trees = [await workspaces.open(), await workspaces.open()];
      await sh(trees[0], "echo spoiled > a.js");
      expect((await sh(trees[1], "sh deps/tool")).output).toBe(name);
    }
  });
});

it("copies nothing through a link that the change committed", async () => {
  const outside = temporaryFolder();
  const { source, check } = makeProject({ lock: "v1", "web/a.js": "" });
  source.git("switch", "--quiet", "--create", "feature");
  source.git("rm", "-rq", "web");
  symlinkSync(outside, join(source.path, "web"));
  source.commit({});
  const nested = { run: "[ -L web ] || mkdir web/deps", cacheKey: ["lock"], cachePaths: ["*/deps"] };
  await check("feature", "true", { setup: nested });
  expect(readdirSync(outside)).toEqual([]);
});

it("reads the globs of its key as every other glob is read", async () => {
  const { source, check, logs } = makeProject({
    "(web)/lock": "v1",
    "(web)/notes.md": "",
    "fixtures/(web)/lock": "",
  });
  source.commitOn("notes", { "(web)/notes.md": "new", "fixtures/(web)/lock": "new" });
  source.commitOn("bump", { "(web)/lock": "v2" });
  const keyed = { run: "cp '(web)/lock' deps", cacheKey: ["(web)", "!(web)/*.md"], cachePaths: ["deps"] };
  expect(await check("main", "cat deps", { setup: keyed })).toBe("v1");
  expect(await check("notes", "cat deps", { setup: keyed })).toBe("v1");
  expect(runsIn(logs)).toBe(1);
  expect(await check("bump", "cat deps", { setup: keyed })).toBe("v2");
});

it("undoes for scanners what setup did to tracked files", async () => {
  const workspaces = await makeProject(FILES).gate("main", {
    setup: { run: "rm a.js; echo x > lock; touch tool" },
  });
  const line = "ls; cat lock";
  expect((await sh(await workspaces.open(), line)).output).toBe("install.sh\nlock\ntool\nx\n");
  const restored = await workspaces.open({ restoreTracked: true });
  expect((await sh(restored, line)).output).toBe("a.js\ninstall.sh\nlock\ntool\nv1");
});

describe("a failing setup", () => {
  it("is the change's fault if it works on the base", async () => {
    const { source, gate, logs } = makeProject(FILES);
    source.commitOn("feature", { lock: "v2", "install.sh": "echo no such package; exit 3" });
    const workspaces = await gate("feature", { setup });
    const failure = await workspaces.open().catch((error) => error);
    expect(failure).toBeInstanceOf(SetupFailure);
    expect(failure.result).toMatchObject({ ending: { code: 3 }, output: "no such package\n" });
    await expect(workspaces.open()).rejects.toBe(failure);
    expect(runsIn(logs)).toBe(2);
  });

  it.each([
    ["sh: npm: not found", false],
    ["npm error code ECONNRESET", true],
  ])("is a fault if it fails on the base too: %s", async (output, transient) => {
    const { source, check } = makeProject({ ...FILES, "install.sh": `echo "${output}"; exit 1` });
    source.commitOn("feature", { "a.js": "feature" });
    await expect(check("feature", "true", { setup })).rejects.toMatchObject({
      details: { transient, origin: "infra", reason: expect.stringContaining(output) },
    });
  });

  it("does not hold up the change that repairs it", async () => {
    const { source, check } = makeProject({ ...FILES, "install.sh": "exit 1" });
    source.commitOn("repair", { "install.sh": FILES["install.sh"] });
    expect(await check("repair", "cat deps/lib", { setup })).toBe("v1");
  });
});

it.each(["/etc", "~/.cargo", "../up", "a/../..", ".", "./"])("refuses %s as a cache path", (path) => {
  expect(setupSchema.safeParse({ run: "true", cachePaths: [path] }).error.message).toContain(
    "inside the repository",
  );
});
