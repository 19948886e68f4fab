import { existsSync, lstatSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { SANDBOX_MODES, makeProject, sh, uniqueSleep } from "../support/workspaces.ts";

const FILES = {
  ".gitignore": "ignored\n",
  "a.txt": "aaa",
  "run.sh": "#!/bin/sh\n",
  "lib/b.txt": "bbb",
  "lib/deep/c.txt": "ccc",
  "other/b.txt": "xxx",
  "naïve name.txt": "",
};

/** All that a command could see of its tree and home. */
const DESCRIBE = `
  find . "$HOME" -printf '%P %y %m %l\\n' | sort
  find . -type f ! -name index -printf '%n ' -exec cksum {} \\; | sort
  git status --porcelain --ignored; git ls-files -v`;

const MESSES = {
  "new and ignored files": "touch new ignored lib/deep/ignored; mkdir -p lib/empty; mkfifo other/pipe",
  "an edit that keeps size and time":
    "touch -r lib/b.txt ~/t; printf BBB > lib/b.txt; touch -r ~/t lib/b.txt",
  modes: "chmod -x run.sh; chmod 600 lib/b.txt; chmod 777 other; chmod 700 .",
  "read-only folders": "mkdir -p x/y; touch x/y/z; chmod 0 x/y x lib/deep; chmod 555 lib . ~",
  "swapped folders": "mv lib t; mv other lib; mv t other",
  links: "rm -r lib; ln -s other lib; ln -f other/b.txt a.txt",
  "a nested repository": "git init -q lib; git init -q inner",
  "git's own state":
    "git config alias.x y; echo : > .git/hooks/pre-push; git update-index --skip-worktree a.txt; git commit -q --allow-empty -m x; git tag t",
  "a replaced .git": "rm -rf .git; ln -s lib .git",
  "a name that is not UTF-8": `touch "lib/$(printf '\\377')" "$(printf '\\376')"`,
  "a very deep folder": `mkdir -p "$(printf 'dddddddddd/%.0s' $(seq 500))"`,
  "the home directory": "echo x > ~/.profile; mkdir ~/.cache",
  "deleting everything": "rm -rf ./* .git .gitignore",
};

describe.each(SANDBOX_MODES)("checkouts with sandbox %s", (sandbox) => {
  it("shows the next change nothing of what an earlier one did", async () => {
    const { source, check } = makeProject(FILES, { sandbox });
    source.commitOn("messy", { "other/only-here/d.txt": "d" });
    const pristine = await check("main", DESCRIBE);
    expect(pristine).toContain("lib/deep/c.txt f 644");
    for (const [name, mess] of Object.entries(MESSES)) {
      expect(await check("messy", `set -e; ${mess}; echo done`), name).toBe("done\n");
      expect(await check("main", DESCRIBE), name).toBe(pristine);
    }
  });

  it("gives each check a pristine tree in which git works", async () => {
    const { source, gate } = makeProject(FILES, { sandbox });
    const head = source.commitOn("feature", { "a.txt": "new" });
    const workspaces = await gate("feature");
    await sh(await workspaces.open(), "echo spoiled > a.txt");
    await workspaces.release();
    const [atHead, atBase] = await Promise.all([workspaces.open(), workspaces.open({ commit: "base" })]);
    const line =
      "pwd; git rev-parse HEAD; git status --short; git diff --name-only $GATEFLEET_BASE; cat a.txt";
    expect((await sh(atHead, line)).output).toBe(`${atHead.path}\n${head}\na.txt\nnew`);
    expect(String(await atBase.read("a.txt", 10))).toBe("aaa");
  });

  it("stops a command that is still running when its tree is given back", async () => {
    const workspaces = await makeProject(FILES, { sandbox }).gate();
    const { sleep, count } = uniqueSleep();
    const running = sh(await workspaces.open(), sleep).catch((error) => error);
    await expect.poll(count).toBe(1);
    await workspaces.release();
    expect((await running).message).toContain("after its check had ended");
    await expect.poll(count).toBe(0);
  });
});

it("keeps untouched files from one change to the next, but never across projects", async () => {
  const { source, check } = makeProject(FILES);
  source.commitOn("feature", { "a.txt": "new" });
  const line = "stat -c '%i %z' lib/b.txt; touch new";
  const first = await check("main", line);
  expect(await check("feature", line)).toBe(first);
  expect(await check("feature", line, { scope: "another" })).not.toBe(first);
});

it("converts only line endings, whatever else the change's attributes say", async () => {
  const { source, check } = makeProject({ "a.txt": "$Id$\n" });
  source.write({
    ".gitattributes": "a.txt eol=crlf ident filter=x working-tree-encoding=UTF-16 export-ignore\n",
  });
  source.git("add", ".gitattributes");
  source.git(
    "update-ref",
    "HEAD",
    source.git("commit-tree", "-m", "Attributes", "-p", "HEAD", source.git("write-tree")),
  );
  expect(await check("main", "rm a.txt; git checkout -q a.txt; cat -v a.txt; git status --short")).toBe(
    "$Id$^M\n",
  );
  expect(await check("main", "cat -v a.txt")).toBe("$Id$^M\n");
});

it("finds, reads and removes only regular files inside the tree", async () => {
  const outside = temporaryFolder();
  writeFileSync(join(outside, "secret.xml"), "secret");
  const { source, gate } = makeProject({ "reports/a.xml": "a", "reports/deep/b.xml": "bb", "top.xml": "" });
  symlinkSync(outside, join(source.path, "out"));
  symlinkSync(join(outside, "secret.xml"), join(source.path, "reports/link.xml"));
  source.commit({});
  const workspace = await (await gate()).open();
  await sh(workspace, "mkfifo reports/pipe.xml");

  expect(await workspace.find("**/*.xml")).toEqual(["reports/a.xml", "reports/deep/b.xml", "top.xml"]);
  expect(await workspace.find("./reports/*.xml")).toEqual(["reports/a.xml"]);
  expect(await workspace.find("top.xml")).toEqual(["top.xml"]);
  for (const glob of ["out/*.xml", "../*", `${outside}/*`]) expect(await workspace.find(glob)).toEqual([]);
  for (const path of [
    "out/secret.xml",
    "reports/link.xml",
    "reports/pipe.xml",
    "reports",
    "../index",
    "a\0",
  ]) {
    expect(await workspace.read(path, 100)).toBeNull();
  }
  await expect(workspace.read("reports/deep/b.xml", 1)).rejects.toThrow("over the limit");
  for (const path of ["out/secret.xml", "reports/link.xml", "reports/a.xml"]) await workspace.remove(path);
  expect(readFileSync(join(outside, "secret.xml"), "utf8")).toBe("secret");
  expect(existsSync(join(workspace.path, "reports/a.xml"))).toBe(false);
  expect(lstatSync(join(workspace.path, "out")).isSymbolicLink()).toBe(true);
});

describe("what a checkout cannot hold", () => {
  it("blocks on a submodule until setup fetches it or the policy does without it", async () => {
    const library = makeRepository({ "lib.js": "library" });
    const { source, check } = makeProject();
    source.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.path, "vendor/lib");
    source.commit({});
    await expect(check("main", "true")).rejects.toMatchObject({
      details: { transient: false, reason: expect.stringContaining("1 submodule (vendor/lib)") },
    });
    expect(await check("main", "echo ok", { setup: { run: "true", notNeeded: ["vendor"] } })).toBe("ok\n");
    const setup = {
      run: "git -c protocol.file.allow=always submodule update --init",
      mounts: [library.path],
    };
    expect(await check("main", "git status --short; cat vendor/lib/lib.js", { setup })).toBe("library");
  });

  it("blocks on Git LFS pointers in the same way", async () => {
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"a".repeat(64)}\nsize 9\n`;
    const { check } = makeProject({
      "data/.gitattributes": "*.bin filter=lfs\n",
      "data/a.bin": pointer,
      "doc.txt": pointer,
    });
    await expect(check("main", "true")).rejects.toThrow("1 Git LFS file (data/a.bin)");
    expect(await check("main", "cat data/a.bin", { setup: { run: "printf real > data/a.bin" } })).toBe(
      "real",
    );
  });
});
