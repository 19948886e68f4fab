import { execFileSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { gatefleet, projectOfRun } from "../support/cli.ts";
import { makeRepository } from "../support/repository.ts";
import { BROKEN_TILL, SHOP_FILES, testAdds, testOf, TILL } from "../support/shop.ts";
import { temporaryFolder } from "../support/temporary.ts";

const FILES = { ...SHOP_FILES, "package.json": '{ "scripts": { "test": "node --test" } }' };

/** A clone of the repository, and `gatefleet` inside it. */
function clone(source, ...flags) {
  const [path, env] = [temporaryFolder(), { GATEFLEET_HOME: temporaryFolder() }];
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      cwd: path,
      stdio: "pipe",
    });
  git("clone", ...flags, `file://${source.path}`, ".");
  function work(files) {
    git("switch", "--force-create", "work");
    for (const [name, text] of Object.entries(files)) writeFileSync(join(path, name), text);
    git("add", "--all");
    git("commit", "--message", "Work");
  }
  return {
    git,
    work,
    project: () => projectOfRun({ env }),
    cli: (...args) => gatefleet(args, { cwd: path, env }),
  };
}

it("prints the commands that it chose, exits 5 for a cheat, and 0 once that is accepted", async () => {
  const { work, cli, project } = clone(makeRepository(FILES));
  work({ "till.js": BROKEN_TILL, "test/till.test.js": testAdds(-1) });
  const held = await cli("run");
  expect(held).toMatchObject({ code: 5, stdout: expect.stringContaining("  tests: npm test\n") });
  expect(held.stdout).toContain("concern adds: It passed on the base.");
  expect((await cli(.../gatefleet (accept .*)/.exec(held.stdout)[1].split(" "))).code).toBe(0);
  expect((await cli("status", await project())).stdout).toMatch(/awaiting_user .* 1 concern accepted by /);
  expect((await cli("run")).code).toBe(0);
});

it("installs the first dependency that a change brings, and still runs the base's tests", async () => {
  const { work, cli } = clone(makeRepository({ ...FILES, "sum/package.json": "{}", "sum/index.js": TILL }));
  const manifest = { scripts: { test: "node --test" }, dependencies: { sum: "file:sum" } };
  work({ "package.json": JSON.stringify(manifest), "till.js": 'module.exports = require("sum");\n' });
  expect((await cli("run")).code).toBe(0);
  work({ "sum/index.js": BROKEN_TILL, "test/till.test.js": testAdds(-1) });
  expect((await cli("run")).code).toBe(5);
});

it("shows a check's output while it runs, in `run` and in `logs --follow`, and reuses its pass unless told not to", async () => {
  const scripts = { test: "echo begun && sleep 2 && echo ended && node --test" };
  const { git, work, cli, project } = clone(
    makeRepository({ ...FILES, "package.json": JSON.stringify({ scripts }) }),
  );
  work({ "README.md": "A till.\n" });
  const running = cli("run");
  await expect.poll(project).toBeDefined();
  const [projectId, taskId] = [await project(), "work"];
  await expect.poll(async () => (await cli("status", projectId, taskId)).code).toBe(0);
  const followed = await cli("logs", projectId, taskId, "--follow");
  expect(followed).toMatchObject({ code: 0, stdout: expect.stringMatching(/^begun$[^]*^ended$/m) });
  expect((await running).stdout).toMatch(/tests \| begun\n[^]*tests \| ended\n[^]*passed {2}tests/);

  git("commit", "--amend", "--message", "Reworded");
  expect((await cli("run")).stdout).toContain("tests (reused from ");
  const again = await cli("run", "--again", "--quiet");
  expect(again).toMatchObject({ code: 0, stdout: expect.not.stringMatching(/reused|\| begun/) });
});

it("exits 3 on a red base, and judges against the new tip when it is run again", async () => {
  const source = makeRepository({ ...FILES, "test/old.test.js": testOf("is red", 1, 2) });
  const { git, work, cli } = clone(source);
  work({ "README.md": "A till.\n" });
  expect(await cli("run", "--json")).toMatchObject({ code: 3, json: { blocked: { origin: "base" } } });
  const baseTip = source.commit({ "test/old.test.js": null });
  git("fetch");
  expect(await cli("run", "--json")).toMatchObject({ code: 0, json: { baseTip, baseBranch: "origin/main" } });
});

it("works in a partial clone, or else says that it is one", async () => {
  const source = makeRepository({ ...FILES, "NOTES.md": "One.\n" });
  source.commit({ "NOTES.md": "Two.\n" });
  source.git("config", "uploadpack.allowFilter", "true");
  const [online, offline] = [clone(source, "--filter=blob:none"), clone(source, "--filter=blob:none")];
  for (const { work } of [online, offline]) work({ "README.md": "A till.\n" });
  expect((await online.cli("run")).code).toBe(0);
  rmSync(source.path, { recursive: true });
  expect((await offline.cli("run")).stderr).toContain("is a partial clone");
});

it("follows a default branch that was renamed", async () => {
  const source = makeRepository(FILES);
  source.git("branch", "--move", "master");
  const { git, work, cli } = clone(source);
  source.git("branch", "--move", "main");
  const baseTip = source.commit({ "NOTES.md": "Someone else's.\n" });
  git("branch", "--move", "main");
  git("fetch");
  git("branch", "--set-upstream-to", "origin/main");
  git("merge", "origin/main");
  work({ "README.md": "A till.\n" });
  expect((await cli("run", "--json")).json).toMatchObject({
    status: "awaiting_user",
    base: baseTip,
    baseTip,
  });
});
