import { execFileSync } from "node:child_process";
import {
  chmodSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { LocalRepository } from "../../src/cli/local-repository.ts";
import { snapshotWorkingTree } from "../../src/cli/run/snapshot.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

const FILES = { ".gitignore": "*.log\n", a: "a\n", b: "b\n", "folder/c": "c\n", "other/c": "other\n" };

const snapshot = async ({ path, git }) =>
  snapshotWorkingTree(await LocalRepository.find(path), git("rev-parse", "HEAD"));

function startMerge(repository, ours, theirs) {
  const tip = repository.commitOn("side", theirs);
  repository.commit(ours);
  expect(() => repository.git("merge", "side")).toThrow("Command failed");
  return tip;
}

describe("a snapshot of the working tree", () => {
  it.each(
    Object.entries({
      "edited, new, deleted and ignored files": ({ write }) =>
        write({ a: "new\n", "deep/new file": "x", b: null, "out.log": "x" }),
      "a staged edit that is edited again": ({ write, git }) => {
        write({ a: "staged\n", d: "staged\n" });
        git("add", "a", "d");
        write({ a: "later\n", d: null });
      },
      "a file that is no longer tracked, and now ignored": ({ write, git }) => {
        git("rm", "--cached", "a");
        write({ ".gitignore": "a\n" });
      },
      "a file that became a folder, and a folder that became a link": ({ write, path }) => {
        write({ a: null });
        write({ "a/inner": "x" });
        rmSync(join(path, "folder"), { recursive: true });
        symlinkSync("other", join(path, "folder"));
      },
      "a new mode, a broken link and names that are not UTF-8 or look like flags": ({ write, path }) => {
        chmodSync(join(path, "a"), 0o755);
        symlinkSync("nowhere", join(path, "link"));
        writeFileSync(Buffer.from(`${path}/caf\xe9`, "latin1"), "x");
        write({ "--force": "x", "line\nbreak": "x", ":(glob)*": "x", é: "x" });
      },
      "an intent to add, in a split index": ({ write, git }) => {
        git("config", "core.splitIndex", "true");
        write({ d: "x" });
        git("add", "--intent-to-add", "d");
      },
      "a sparse checkout": ({ write, git }) => {
        git("sparse-checkout", "set", "--sparse-index", "folder");
        write({ "folder/c": "new\n" });
      },
      "Windows line endings": ({ write, git }) => {
        git("config", "core.autocrlf", "true");
        write({ a: "one\r\ntwo\r\n" });
      },
      "an edit of the same size, in the second in which the index was written": ({ write, git, path }) => {
        const backdate = (name) => utimesSync(join(path, name), 1e9, 1e9);
        git("config", "core.trustctime", "false");
        backdate("a");
        git("add", "a");
        write({ a: "z\n" });
        for (const name of ["a", ".git/index"]) backdate(name);
      },
      "a conflict about a deleted file": (repository) =>
        startMerge(repository, { a: "ours\n" }, { a: null, b: "x" }),
    }),
  )("holds what `git add --all` would, given %s", async (_, edit) => {
    const repository = makeRepository(FILES);
    const { git, path } = repository;
    edit(repository);
    const state = () => [
      readFileSync(join(path, ".git/index")),
      git("for-each-ref"),
      git("--no-optional-locks", "status", "--short"),
    ];
    const before = state();
    const commit = await snapshot(repository);
    expect(state()).toEqual(before);
    expect(await snapshot(repository)).toBe(commit);
    git("add", "--all");
    expect(git("rev-parse", `${commit}^{tree}`)).toBe(git("write-tree"));
    expect(git("diff", "--name-only", "HEAD", commit)).not.toBe("");
  });

  it("is the head itself if nothing is edited, whatever repositories lie inside", async () => {
    const repository = makeRepository(FILES);
    repository.git("worktree", "add", "--quiet", ".claude/worktrees/second");
    mkdirSync(join(repository.path, "empty"));
    execFileSync("git", ["init", "--quiet", join(repository.path, "empty")]);
    expect(await snapshot(repository)).toBe(repository.base);
  });

  it("reads a linked working tree's own index", async () => {
    const [{ git }, path] = [makeRepository(FILES), temporaryFolder()];
    git("worktree", "add", "--quiet", "-b", "second", path);
    writeFileSync(join(path, "a"), "second\n");
    expect(git("show", `${await snapshot({ path, git })}:a`)).toBe("second");
  });

  it("has both parents of an unfinished merge", async () => {
    const repository = makeRepository(FILES);
    const side = startMerge(repository, { a: "ours\n" }, { a: "theirs\n" });
    repository.write({ a: "ours\n" });
    expect(repository.git("rev-parse", `${await snapshot(repository)}^2`)).toBe(side);
  });

  it("refuses a huge file before reading it", async () => {
    const repository = makeRepository(FILES);
    repository.write({ "dump.sql": "" });
    truncateSync(join(repository.path, "dump.sql"), 2 ** 36);
    await expect(snapshot(repository)).rejects.toThrow(/dump\.sql is over 128 MiB.*\.gitignore/);
  });
});
