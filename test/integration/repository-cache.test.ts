import { execFileSync } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { checkRemote } from "../../src/git/refs.ts";
import { serveRepository } from "../support/git-server.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { makeCache, makeProject, never } from "../support/workspaces.ts";

afterEach(() => vi.unstubAllEnvs());

const invalid = (text) => ({ code: "invalid", message: expect.stringContaining(text) });

describe.each(["a path", "HTTP"])("pinning from %s", (kind) => {
  async function start() {
    const source = makeRepository();
    const server = kind === "HTTP" ? await serveRepository(source) : { url: source.path, publish() {} };
    const remote = { url: server.url };
    return { source, remote, publish: server.publish, repository: makeCache().repository(remote) };
  }

  it("takes branches, tags, commits and pull request refs", async () => {
    const { source, remote, publish, repository } = await start();
    const first = source.commitOn("feature", { "a.js": "1" });
    const second = source.commitOn("feature", { "a.js": "2" });
    const pulled = source.commitOn("fork", { "b.js": "1" });
    source.git("update-ref", "refs/pull/7/head", pulled);
    source.git("branch", "-D", "fork");
    source.git("tag", "--annotate", "--message", "A tag", "v1", first);
    source.commit({ "later.js": "the base moves on" });
    publish();

    const expected = {
      feature: second,
      v1: first,
      [first]: first,
      [first.slice(0, 8)]: first,
      "refs/pull/7/head": pulled,
    };
    for (const [name, head] of Object.entries(expected)) {
      expect(await makeCache().repository(remote).pin({ head: name })).toEqual({
        head,
        branch: name === "feature" ? name : null,
        baseBranch: "main",
        baseTip: source.git("rev-parse", "main"),
        base: source.base,
      });
    }
    expect(await repository.pin({ head: "feature", base: "v1" })).toMatchObject({ base: first });
    expect(await checkRemote(remote)).toEqual({ defaultBranch: "main" });
  });

  it("sees a force-push, and keeps the commit that was replaced", async () => {
    const { source, publish, repository } = await start();
    const old = source.commitOn("feature", { "a.js": "old" });
    publish();
    await repository.pin({ head: "feature" });
    source.git("branch", "-D", "feature");
    const replacement = source.commitOn("feature", { "a.js": "new" });
    source.git("reflog", "expire", "--expire=now", "--all");
    source.git("gc", "--quiet", "--prune=now");
    publish();

    expect((await repository.pin({ head: "feature" })).head).toBe(replacement);
    expect((await repository.pin({ head: old })).head).toBe(old);
    expect(String(await repository.git(["show", `${old}:a.js`]))).toBe("old");
  });

  it("refuses a commit that only the cache has", async () => {
    const { source, repository } = await start();
    await repository.pin({ head: "main" });
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    const made = await repository.git([
      ...identity,
      "commit-tree",
      "-m",
      "x",
      "-p",
      source.base,
      `${source.base}^{tree}`,
    ]);
    const commit = String(made).trim();
    for (const head of [commit, commit.slice(0, 9), "1".repeat(40), "nothing"]) {
      await expect(repository.pin({ head })).rejects.toMatchObject(invalid("no branch, tag or commit"));
    }
    await expect(repository.ensure([commit], never)).rejects.toMatchObject({ code: "invalid" });
  });

  it("lets neither a tag stand in for a branch nor a branch for a commit", async () => {
    const { source, publish, repository } = await start();
    const first = source.commitOn("feature", { "a.js": "1" });
    const second = source.commitOn("feature", { "a.js": "2" });
    source.git("tag", "main", first);
    source.git("update-ref", `refs/heads/${first}`, second);
    publish();
    expect(await repository.pin({ head: first, base: "main" })).toMatchObject({
      head: first,
      base: source.base,
    });
  });

  it("refuses unrelated history and a ref that looks like a flag", async () => {
    const { source, publish, repository } = await start();
    source.git("branch", "orphan", source.git("commit-tree", "-m", "Alone", "HEAD^{tree}"));
    publish();
    await expect(repository.pin({ head: "orphan" })).rejects.toMatchObject(invalid("no history in common"));
    await expect(repository.pin({ head: "--all" })).rejects.toMatchObject(invalid("not a flag"));
  });

  it("fetches on another host what one host pinned", async () => {
    const { source, remote, publish } = await start();
    const head = source.commitOn("feature", { "a.js": "1" });
    source.commitOn("feature", { "a.js": "2" });
    publish();
    const other = makeCache().repository(remote);
    await other.ensure([head, source.base], never);
    expect(String(await other.git(["show", `${head}:a.js`]))).toBe("1");
  });
});

describe("a local repository", () => {
  it("takes git's own revisions, and its default branch is not the one being worked on", async () => {
    const origin = makeRepository();
    origin.git("branch", "--move", "trunk");
    const path = join(temporaryFolder(), "a clone");
    origin.git("clone", "--quiet", ".", path);
    const git = (...args) => origin.git("-C", path, ...args);
    git("switch", "--quiet", "--create", "work", "--track", "origin/trunk");
    git("commit", "--allow-empty", "--message", "One");
    git("commit", "--allow-empty", "--message", "Two");
    const repository = makeCache().repository({ url: path });

    expect(await repository.pin({ head: "HEAD" })).toMatchObject({ branch: "work", baseBranch: "trunk" });
    for (const base of ["origin/trunk", "@{u}"]) {
      expect(await repository.pin({ head: "HEAD~1", base })).toMatchObject({
        head: git("rev-parse", "HEAD~1"),
        branch: null,
        base: origin.base,
      });
    }
  });

  it("refuses a missing path, a plain folder, a subfolder and an empty repository", async () => {
    const source = makeRepository({ "lib/a.js": "" });
    const empty = temporaryFolder();
    source.git("init", "--quiet", empty);
    await expect(checkRemote({ url: join(empty, "nothing") })).rejects.toMatchObject(
      invalid("does not exist"),
    );
    await expect(checkRemote({ url: temporaryFolder() })).rejects.toMatchObject(
      invalid("not a git repository"),
    );
    await expect(checkRemote({ url: join(source.path, "lib") })).rejects.toMatchObject(invalid("top folder"));
    await expect(checkRemote({ url: empty })).rejects.toMatchObject(invalid("no default branch"));
  });

  it("judges a shallow clone once it has the history, even past a stale lock", async () => {
    const origin = makeRepository();
    const fork = origin.commit({ "a.js": "1" });
    const head = origin.commitOn("feature", { "b.js": "1" });
    origin.commit({ "a.js": "2" });
    const path = join(temporaryFolder(), "clone");
    origin.git("clone", "--quiet", "--depth=1", "--no-single-branch", `file://${origin.path}`, path);
    const repository = makeCache().repository({ url: path });
    await expect(repository.pin({ head: "origin/feature" })).rejects.toMatchObject(invalid("--unshallow"));

    origin.git("-C", path, "fetch", "--quiet", "--deepen=1");
    writeFileSync(join(repository.gitDir, "shallow.lock"), "");
    expect(await repository.pin({ head: "origin/feature" })).toMatchObject({ head, base: fork });
    expect(String(await repository.git(["rev-list", head]))).toBe(`${head}\n${fork}\n`);
  });

  it.runIf(process.getuid() === 0)("reads one that another user owns", async () => {
    const { source, check } = makeProject({ "a.js": "theirs" });
    execFileSync("chown", ["-R", "65534", source.path]);
    expect(await check("main", "cat a.js")).toBe("theirs");
  });

  it("is unaffected by the variables that git sets inside a hook", async () => {
    const { repository, source } = makeProject();
    vi.stubEnv("GIT_DIR", join(makeRepository({ other: "" }).path, ".git"));
    expect((await repository.pin({ head: "HEAD" })).head).toBe(source.base);
  });
});

describe("a network repository", () => {
  const authorization = `Basic ${btoa("user:letmein-please")}`;

  it("is unavailable when nothing answers, and the error shows no password", async () => {
    const server = await serveRepository(makeRepository());
    await server.stop();
    const error = await checkRemote({ url: server.url.replace("//", "//user:letmein@") }).catch(
      (thrown) => thrown,
    );
    expect(error.code).toBe("unavailable");
    expect(error.message).not.toContain("letmein");
  });

  it("takes an authorization header and stores it nowhere, and never prompts without one", async () => {
    const source = makeRepository();
    const { url } = await serveRepository(source, { authorization });
    vi.stubEnv("GIT_CONFIG_GLOBAL", "/dev/null");
    await expect(checkRemote({ url })).rejects.toMatchObject(invalid("credentials"));
    const cache = makeCache();
    const repository = cache.repository({ url, authorization: async () => authorization });
    expect((await repository.pin({ head: "main" })).head).toBe(source.base);
    expect(() => execFileSync("grep", ["-rq", authorization.slice(6), cache.home])).toThrow();
  });

  it("uses the user's credential helper", async () => {
    const source = makeRepository();
    const { url } = await serveRepository(source, { authorization });
    const config = join(temporaryFolder(), "gitconfig");
    source.git(
      "config",
      "--file",
      config,
      "credential.helper",
      "!echo username=user; echo password=letmein-please #",
    );
    vi.stubEnv("GIT_CONFIG_GLOBAL", config);
    expect((await makeCache().repository({ url }).pin({ head: "main" })).head).toBe(source.base);
  });

  it("uses the user's ssh command", async () => {
    const source = makeRepository();
    const ssh = join(temporaryFolder(), "ssh");
    vi.stubEnv("GIT_SSH_COMMAND", ssh);
    const inner = source.commitOn("feature", { "a.js": "1" });
    source.commitOn("feature", { "a.js": "2" });
    // This ssh passes on no protocol version, so the server refuses to give a commit by its id.
    writeFileSync(ssh, '#!/bin/sh\nunset GIT_PROTOCOL\nfor last; do :; done\nexec sh -c "$last"\n', {
      mode: 0o755,
    });
    const repository = makeCache().repository({ url: `git@forge.invalid:${source.path}` });
    expect((await repository.pin({ head: inner })).head).toBe(inner);
  });
});

describe("pruning", () => {
  it("drops idle checkouts and setup caches over the limit, but no tree in use and no commit", async () => {
    const { cache, gate, check, repository, source } = makeProject({ key: "1" }, { maxBytes: 1 });
    const inUse = await (await gate()).open();
    const setup = { run: "mkdir deps", cacheKey: ["key"], cachePaths: ["deps"] };
    await check("main", "true", { setup });
    const kept = () =>
      execFileSync("find", [join(cache.home, "projects"), "-mindepth", "3", "-maxdepth", "3"]);

    await makeCache({ home: cache.home }).prune();
    expect(String(kept()).trim().split("\n")).toHaveLength(2);
    await cache.prune();
    expect(String(kept())).toBe("");
    expect(String(await inUse.read("key", 10))).toBe("1");
    expect(String(await repository.git(["show", `${source.base}:key`]))).toBe("1");
  });

  it("packs scattered objects without losing those that no ref reaches", async () => {
    const { cache, repository } = makeProject();
    await repository.pin({ head: "main" });
    const loose = String(await repository.git(["hash-object", "-w", "--stdin"], { stdin: "loose" })).trim();
    const blobs = Array.from({ length: 40 }, (_, n) => `blob\ndata ${String(n).length}\n${n}\ncheckpoint\n`);
    await repository.git(["-c", "fastimport.unpackLimit=0", "fast-import", "--quiet"], {
      stdin: blobs.join(""),
    });
    const packs = () =>
      readdirSync(join(repository.gitDir, "objects/pack")).filter((name) => name.endsWith(".pack"));
    const objects = async () =>
      String(await repository.git(["cat-file", "--batch-check", "--batch-all-objects"]));
    const before = await objects();
    expect(packs()).toHaveLength(40);

    await cache.prune();
    expect(packs().length).toBeLessThan(3);
    expect(await objects()).toBe(before);
    expect(before).toContain(loose);
  });
});
