import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { KEY } from "../support/fleet.ts";
import { findingsOf, openShop, testOf, TILL } from "../support/shop.ts";

const says = (text) => expect.stringContaining(text);

describe("a base that has moved", () => {
  it("rejects a change that breaks once merged, and says how to get that merge", async () => {
    const { repository, submit } = await openShop();
    const head = repository.commitOn("work", {
      "test/twice.test.js": testOf("doubles", 'require("../till.js").total(4, 4)', 8),
    });
    const tip = repository.commit({
      "till.js": TILL.replace("total", "sum"),
      "test/till.test.js": testOf("adds", 'require("../till.js").sum(2, 3)', 5),
    });
    expect(await submit("work")).toMatchObject({
      status: "awaiting_correction",
      head,
      base: repository.base,
      baseTip: tip,
      correction: { diagnosis: says("doubles"), reproduce: `git merge --no-edit ${tip}\nnode --test` },
    });
  });

  it("gives commands the tip, so that a diff against it is the change, and keeps the base's secrets out of the scan", async () => {
    const run = 'test "$(git diff --name-only $GATEFLEET_BASE $GATEFLEET_HEAD)" = new.txt && test -f key.pem';
    const { repository, submit } = await openShop({ check: { run } });
    repository.commitOn("work", { "new.txt": "new\n" });
    repository.commit({ "key.pem": `token=ghp_${"aB3dE5fG7h".repeat(3)}J9kL1m\n` });
    expect((await submit("work")).status).toBe("awaiting_user");
  });

  it("reopens nothing by itself or on the same head, but retry judges against the new tip", async () => {
    const { fleet, repository, judge, submit } = await openShop({
      check: { run: "! test -f new.txt -a -f clash.txt" },
    });
    expect((await judge({ "new.txt": "new\n" })).status).toBe("awaiting_user");
    await expect(fleet.retry(KEY)).rejects.toMatchObject({ code: "conflict" });
    const tip = repository.commit({ "clash.txt": "clash\n" });
    expect(await submit("work-42")).toMatchObject({ status: "awaiting_user", round: 1 });
    await fleet.retry(KEY);
    expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_correction", round: 2, baseTip: tip });
  });

  it("marks a passed task merged once the base has its head, and no other task", async () => {
    const { fleet, repository, judge, becomes } = await openShop();
    await judge({ "a.txt": "a\n" });
    await judge({ "b.txt": "b\n" }, "other");
    repository.git("merge", "--no-ff", "--no-edit", "work-42");
    await becomes({ status: "merged", waitingOn: null });
    expect((await fleet.wait(KEY)).status).toBe("merged");
    expect((await fleet.status({ ...KEY, taskId: "other" })).status).toBe("awaiting_user");
    await expect(fleet.cancel(KEY)).rejects.toMatchObject({ code: "conflict" });
  });
});

describe("a conflict", () => {
  const clash = (repository) => {
    repository.commitOn("work", { "a.txt": "mine\n", "b c.txt": "mine\n" });
    return repository.commit({ "a.txt": "theirs\n", "b c.txt": "theirs\n" });
  };

  it("has a finding for each path, and a count of its own", async () => {
    const { fleet, repository, submit, runs } = await openShop({ policy: { maxCorrections: 1 } });
    const tip = clash(repository);
    const task = await submit("work");
    expect(task).toMatchObject({ status: "awaiting_correction", conflicts: 1, corrections: { qa: 0 } });
    await expect(fleet.override({ ...KEY, head: task.head, reason: "Fine." })).rejects.toThrow(
      "conflicts with its base",
    );
    expect(findingsOf(task)).toMatchObject(
      ["a.txt", "b c.txt"].map((path) => ({ rule: "merge-conflict", path, message: says(tip) })),
    );
    expect(await runs()).toEqual({});
    repository.commitOn("work", { "a.txt": "still mine\n" });
    expect((await submit("work")).blocked).toMatchObject({ origin: "policy", reason: says("for conflicts") });
  });

  it.each(["git merge -X ours --no-edit origin/main", "git rebase -X theirs main"])(
    "can be settled by an agent with %s",
    async (run) => {
      const { repository, submit } = await openShop({
        policy: { agent: { type: "command", run, network: false } },
      });
      const tip = clash(repository);
      expect(await submit("work")).toMatchObject({ status: "awaiting_user", round: 2, base: tip });
    },
  );
});

describe("a checkout", () => {
  it("has the base's branch, and the tags that it can reach", async () => {
    const run = "git for-each-ref --format='%(refname)'; git describe main";
    const { fleet, repository, submit } = await openShop({ check: { run } });
    repository.git("tag", "--annotate", "--message", "One", "v1");
    repository.git("tag", "light");
    repository.git("tag", "unreleased", repository.commitOn("work", { "a.txt": "a\n" }));
    await submit("work");
    const [{ output }] = await fleet.logs(KEY);
    expect(output.split("\n").slice(1, -1)).toEqual([
      "refs/heads/main",
      "refs/remotes/origin/HEAD",
      "refs/remotes/origin/main",
      "refs/tags/light",
      "refs/tags/v1",
      "v1",
    ]);
  });

  it("converts line endings as its attributes say, also when only those have changed", async () => {
    const run = "printf 'a\\r\\n' | cmp - deep/mail.eml";
    const { judge } = await openShop({
      files: { "deep/mail.eml": "a\n" },
      check: { run },
      policy: { baseFailures: "reject" },
    });
    expect((await judge({ "a.txt": "a\n" })).status).toBe("awaiting_correction");
    expect((await judge({ ".gitattributes": "*.eml text eol=crlf\n" })).status).toBe("awaiting_user");
    expect((await judge({ ".gitattributes": null })).status).toBe("awaiting_correction");
  });
});

describe("junk", () => {
  async function commitOnWork(repository, make) {
    repository.git("switch", "--quiet", "--create", "work");
    make();
    repository.commit({});
    repository.git("switch", "--quiet", "main");
  }

  it("is the change's fault, and the correction says how to undo it", async () => {
    const { repository, submit } = await openShop();
    await commitOnWork(repository, () => {
      repository.git("worktree", "add", "--quiet", "--detach", ".agent/it's", "main");
      repository.write({
        "web/node_modules/a/node_modules/b/index.js": "",
        "env/pyvenv.cfg": "",
        "docs/a.md": "",
      });
      for (const [target, path] of [
        ["/srv/node_modules", "node_modules"],
        ["../../secrets", "docs/up"],
        ["/etc/hosts", "hosts"],
      ])
        symlinkSync(target, join(repository.path, path));
    });
    const task = await submit("work");
    expect(
      findingsOf(task)
        .map(({ rule, path }) => `${rule} ${path}`)
        .sort(),
    ).toEqual([
      "dependency-folder env",
      "dependency-folder node_modules",
      "dependency-folder web/node_modules",
      "nested-checkout .agent/it's",
      "outside-link docs/up",
      "outside-link hosts",
    ]);
    expect(task.correction.diagnosis).toContain(String.raw`git rm -r --cached -- '.agent/it'\''s'`);
  });

  it("does not include fixtures, links that stay inside, or a folder that the base keeps", async () => {
    const { repository, submit } = await openShop({
      files: { "node_modules/a/index.js": "" },
      check: { run: "true" },
    });
    await commitOnWork(repository, () => {
      repository.write({
        "node_modules/b/index.js": "",
        "test/fixtures/node_modules/c/index.js": "",
        "docs/a.md": "",
      });
      symlinkSync("../till.js", join(repository.path, "docs/till.js"));
      symlinkSync("/nowhere", join(repository.path, "test/fixtures/dangling"));
    });
    expect((await submit("work")).status).toBe("awaiting_user");
  });
});
