import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { runCommandAgent } from "../../src/agents/command.ts";
import { pushCommit } from "../../src/git/push.ts";
import { serveRepository } from "../support/git-server.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { SANDBOX_MODES, makeCache, makeProject, never } from "../support/workspaces.ts";

function reject(options) {
  const project = makeProject({ "a.js": "base", lock: "v1" }, options);
  const { source, repository, gate } = project;
  const head = source.commitOn("feature", { "a.js": "faulty" });
  const correction = { id: "it's-1", head, gate: "qa", reason: "A test fails" };

  async function fix(run, { setup, ...agent } = {}) {
    return runCommandAgent({
      repository,
      workspace: (await gate("feature", { setup })).open,
      agent: { type: "command", run, env: [], network: false, mounts: [], timeoutSeconds: 60, ...agent },
      correction,
      base: source.base,
      signal: never,
      log: (text) => project.logs.push(text),
    });
  }
  const ask = async (...args) => String(await repository.git(args)).trim();
  return { ...project, head, correction, fix, ask };
}

describe.each(SANDBOX_MODES)("the command agent with sandbox %s", (sandbox) => {
  it("has what it leaves committed, and nothing that setup made", async () => {
    const { fix, ask, head, correction } = reject({ sandbox });
    const setup = { run: "mkdir deps; touch deps/lib 'odd [name]'; echo v2 > lock" };
    const commit = await fix("cat > seen.json; git add -A; git commit -qm Mine; echo fixed > a.js", {
      setup,
    });
    expect(await ask("diff", "--name-only", head, commit)).toBe("a.js\nseen.json");
    expect(await ask("rev-parse", `${commit}~2`)).toBe(head);
    expect(JSON.parse(await ask("show", `${commit}:seen.json`))).toEqual(correction);
  });

  it("never has its hooks or git settings run afterwards", async () => {
    const { fix, ask } = reject({ sandbox });
    const marker = join(temporaryFolder(), "ran");
    const commit = await fix(`
      printf '#!/bin/sh\\ntouch ${marker}; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
      git config core.fsmonitor "touch ${marker}"
      git config --global filter.x.clean "touch ${marker}; echo filtered"
      echo 'a.js filter=x' > .gitattributes; echo fixed > a.js`);
    expect(await ask("show", `${commit}:a.js`)).toBe("fixed");
    expect(existsSync(marker)).toBe(false);
  });
});

describe("the command agent", () => {
  it("may rewrite the history and keep the files", async () => {
    const { fix, ask, source } = reject();
    const commit = await fix("git reset --soft $GATEFLEET_BASE; git commit -qm Squashed");
    expect(await ask("log", "-1", "--format=%s %P", commit)).toBe(`Squashed ${source.base}`);
  });

  it("runs on a change that broke setup", async () => {
    const { fix, ask } = reject();
    const commit = await fix("echo repaired > a.js", { setup: { run: "! grep faulty a.js" } });
    expect(await ask("show", `${commit}:a.js`)).toBe("repaired");
  });

  it.each([
    ["kill -KILL $$", "SIGKILL"],
    ["echo 'write: Disk quota exceeded'; exit 1", "quota"],
  ])("is tried again after `%s`", async (run, reason) => {
    await expect(reject().fix(run)).rejects.toMatchObject({
      details: { origin: "infra", transient: true, reason: expect.stringContaining(reason) },
    });
  });

  const withGitFolder =
    'git update-ref HEAD $(git commit-tree -p HEAD -m x $(printf "40000 tree %s\\t.git\\n" $(git rev-parse HEAD^{tree}) | git mktree)); git reset -q $(git commit-tree -p HEAD -m y $GATEFLEET_BASE^{tree})';
  it.each([
    ["echo x > a.js; echo out of credit; exit 4", "exited with code 4.\nout of credit"],
    ["sleep 600", "ran past its timeoutSeconds"],
    ["true", "changed nothing"],
    ["git commit -q --allow-empty -m Nothing", "changed nothing"],
    ["rm -rf .git", "could not be committed"],
    ["git checkout -q --orphan alone", "no history in common"],
    [
      "git checkout -q HEAD~1; echo x > a.js; git commit -qam x; git merge $GATEFLEET_HEAD; true",
      "unfinished",
    ],
    [withGitFolder, "not valid"],
  ])("is at fault after `%s`", async (run, reason) => {
    const timeoutSeconds = run.startsWith("sleep") ? 0.2 : 60;
    await expect(reject().fix(run, { timeoutSeconds })).rejects.toMatchObject({
      details: { origin: "agent", transient: false, reason: expect.stringContaining(reason) },
    });
  });
});

describe("pushing a fix", () => {
  async function fixed() {
    const project = reject();
    const commit = await project.fix("git commit -q --amend -m Reworded; echo fixed > a.js");
    const { repository, head } = project;
    const push = (fix) =>
      pushCommit({
        repository,
        commit,
        branch: "feature",
        expected: head,
        what: "the fix",
        signal: never,
        ...fix,
      });
    return { ...project, commit, push };
  }

  it("lands once, and only then can be judged", async () => {
    const { push, commit, source, repository } = await fixed();
    await expect(repository.pin({ head: commit })).rejects.toMatchObject({ code: "invalid" });
    expect(await push()).toBe("pushed");
    expect(source.git("rev-parse", "feature")).toBe(commit);
    expect(await push()).toBe("pushed");
    expect(await push({ repository: makeCache().repository(repository.remote) })).toBe("pushed");
    expect((await repository.pin({ head: commit })).head).toBe(commit);
  });

  it("overwrites no newer push and revives no deleted branch", async () => {
    const { push, source } = await fixed();
    const newer = source.commitOn("feature", { "b.js": "" });
    expect(await push()).toBe("superseded");
    expect(source.git("rev-parse", "feature")).toBe(newer);
    source.git("branch", "-D", "feature");
    expect(await push()).toBe("superseded");
  });

  it("loses to a push that arrives during its own", async () => {
    const { push, source } = await fixed();
    const hook = `#!/bin/sh\nunset GIT_QUARANTINE_PATH\ngit update-ref refs/heads/feature ${source.base}\n`;
    writeFileSync(join(source.path, ".git/hooks/pre-receive"), hook, { mode: 0o755 });
    expect(await push()).toBe("superseded");
    expect(source.git("rev-parse", "feature")).toBe(source.base);
  });

  it("makes and moves gatefleet's own branch, only from the tip that it expects", async () => {
    const { push, source, commit, head } = await fixed();
    const branch = "gatefleet/42";
    expect(await push({ commit: head, branch, expected: null })).toBe("pushed");
    expect(await push({ commit, branch, expected: null })).toBe("superseded");
    expect(await push({ commit, branch, expected: head })).toBe("pushed");
    expect(source.git("rev-parse", branch)).toBe(commit);
  });

  it("is missing on a host that did not make it", async () => {
    const { push, repository } = await fixed();
    expect(await push({ repository: makeCache().repository(repository.remote) })).toBe("missing");
  });

  it("never touches a checked-out branch", async () => {
    const { push, source, head } = await fixed();
    source.git("switch", "--quiet", "feature");
    source.git("config", "receive.denyCurrentBranch", "updateInstead");
    await expect(push()).rejects.toThrow('"feature" is checked out in');
    expect(source.git("rev-parse", "HEAD")).toBe(head);
    expect(readFileSync(join(source.path, "a.js"), "utf8")).toBe("faulty");
  });

  it("tells a refusal from an outage", async () => {
    const { push, source, head } = await fixed();
    const server = await serveRepository(source);
    const repository = makeCache().repository({ url: server.url });
    await repository.pin({ head: "feature" });
    const failure = () =>
      push({ repository, commit: source.base, expected: head }).catch((error) => error.details);

    server.state.pushStatus = 503;
    expect(await failure()).toMatchObject({ transient: true });
    server.state.pushStatus = 403;
    expect(await failure()).toMatchObject({ transient: false });
    server.state.pushStatus = null;
    writeFileSync(join(server.path, "hooks/pre-receive"), "#!/bin/sh\necho Protected branch; exit 1", {
      mode: 0o755,
    });
    expect(await failure()).toMatchObject({
      transient: false,
      reason: expect.stringContaining("Protected branch"),
    });
    await server.stop();
    expect(await failure()).toMatchObject({ transient: true });
  });
});
