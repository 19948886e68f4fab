import { execFileSync } from "node:child_process";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { bin, environment } from "../support/cli.ts";
import { CUSTOM_POLICY, fail, KEY, pass } from "../support/fleet.ts";
import { openLanding } from "../support/landing.ts";
import { makeRepository } from "../support/repository.ts";
import { EXTERNAL_POLICY, failDelivery, SCENE_SETTINGS } from "../support/scenes.ts";
import { openServer } from "../support/server.ts";
import { BROKEN_TILL, SHOP_FILES, shopPolicy, TILL } from "../support/shop.ts";
import { temporaryFolder } from "../support/temporary.ts";

const TOKEN = ["ghp", "Zq8Lw2Xv5Tn7Rb1Kc4Hd9Jf3Gm6Ps0Ya2Ue7"].join("_");

const unescape = (text) =>
  text.replace(
    /&(lt|gt|quot|#39|amp);/g,
    (_, name) => ({ lt: "<", gt: ">", quot: '"', "#39": "'", amp: "&" })[name],
  );
const textOf = (markup) =>
  unescape(markup.replace(/<head>[^]*<\/head>/, "").replace(/<[^>]*>/g, " ")).replace(/\s+/g, " ");
const sourcesIn = (markup, kind) =>
  Array.from(markup.matchAll(/data-src="([^"]*)"/g), ([, source]) => unescape(source)).filter((source) =>
    source.includes(`/${kind}?`),
  );

async function open(settings) {
  const opened = await openServer(settings);
  const call = await opened.as("admin");
  const markup = async (path) => (await call(`GET ${path}`)).text;
  /** The markup of the list of files and of each file's lines, fetched as a browser does. */
  async function diffOf(path) {
    const list = await markup(sourcesIn(await markup(path), "files")[0]);
    return { list, files: await Promise.all(sourcesIn(list, "lines").map(markup)) };
  }
  return { ...opened, call, markup, diffOf, read: async (path) => textOf(await markup(path)) };
}

describe("a task's diff", () => {
  async function submit(before, change, tests = pass) {
    const opened = await open();
    const repository = makeRepository(before);
    const policy = { ...CUSTOM_POLICY, secops: [{ name: "secrets", type: "secrets" }] };
    await opened.fleet.setProject({ id: "shop", repo: repository.path, policy });
    await opened.fleet.startWorker({ checks: { tests } });
    repository.git("switch", "--quiet", "--create", "work");
    async function judge(edit) {
      repository.commit(edit(repository) ?? {});
      await opened.fleet.submit({ ...KEY, head: "work" });
      return opened.fleet.wait(KEY);
    }
    await judge(change);
    return { ...opened, repository, judge };
  }

  it("has each kind of change, as text, with findings at their lines and their files first", async () => {
    const findings = [2, 99].map((line) => ({
      rule: "odd",
      severity: "warning",
      message: `About ${line}.`,
      path: "z.js",
      line,
    }));
    const { diffOf } = await submit(
      {
        "z.js": "one\ntwo\nthree\n",
        old: "kept\n".repeat(20),
        "gone*": "bye\n",
        "run.sh": "",
        link: "text\n",
      },
      ({ write, path }) => {
        write({ "gone*": null, link: null, old: null });
        chmodSync(join(path, "run.sh"), 0o755);
        symlinkSync("z.js", join(path, "link"));
        return {
          "z.js": "one\n<b>\u202Etwo</b>\nthree\n",
          "gone*/new": "-- hello\n",
          moved: "kept\n".repeat(20),
          "image.png": Buffer.from([0, 1, 2, 3, 255, 254]),
        };
      },
      () => ({ outcome: "passed", findings }),
    );
    const { list, files } = await diffOf("/tasks/shop/42");
    expect(textOf(list)).toMatch(/^ ?7 files changed. modified z.js 2 findings .*renamed old → moved/);
    expect(files.join()).not.toMatch(/<b>|\u202E/);
    expect(files.map((file) => textOf(file).trim())).toEqual([
      "warning z.js:99 odd About 99. @@ -1,3 +1,3 @@ 1 1 one 2 − two 2 + <b> U+202E two</b> warning z.js:2 odd About 2. 3 3 three",
      "@@ -1 +0,0 @@ 1 − bye",
      "@@ -0,0 +1 @@ 1 + -- hello",
      "Binary files differ",
      "@@ -1 +0,0 @@ 1 − text new file mode 120000 @@ -0,0 +1 @@ 1 + z.js \\ No newline at end of file",
      "There are no lines to show.",
      "old mode 100644 new mode 100755",
    ]);
  });

  it("hides a secret, also once it is only in the rejected commit, and leaves out what a rebase brought", async () => {
    const { diffOf, judge, markup, call } = await submit({ "a.js": "" }, () => ({
      "a.js": `const token = "${TOKEN}";\n`,
      "same.js": "same\n",
    }));
    const [stale] = sourcesIn(await markup("/tasks/shop/42"), "files");
    const rejected = await diffOf("/tasks/shop/42");
    expect(textOf(rejected.files[0])).toMatch(/\+ const token = "\[masked\]"; error a.js:1/);

    await judge(({ git, commitOn }) => {
      commitOn("main", { "theirs.js": "theirs\n" });
      git("switch", "--quiet", "--force-create", "work", "main");
      return { "a.js": "const token = process.env.TOKEN;\n", "same.js": "same\n" };
    });
    const since = await diffOf("/tasks/shop/42?since=rejection");
    expect(since.files.map((file) => textOf(file).trim())).toEqual([
      '@@ -1 +1 @@ 1 − const token = "[masked]"; 1 + const token = process.env.TOKEN;',
    ]);
    expect(JSON.stringify([rejected, since])).not.toContain(TOKEN);
    expect((await diffOf("/tasks/shop/42")).files).toHaveLength(2);
    expect((await call(`GET ${stale}`)).status).toBe(409);
  });

  it("comes a page at a time, can be narrowed, and says what it cuts", async () => {
    const many = Object.fromEntries(
      Array.from({ length: 230 }, (_, index) => [`part/${1000 + index}.txt`, `${index}\n`]),
    );
    const { markup, diffOf } = await submit({ a: "" }, () => ({
      ...many,
      "long.txt": `${"x ".repeat(1500)}\n${"y\n".repeat(4000)}`,
    }));
    const list = async (query) => markup(sourcesIn(await markup(`/tasks/shop/42?${query}`), "files")[0]);
    expect(sourcesIn(await list(""), "lines")).toHaveLength(100);
    expect(textOf(await list("page=2"))).toMatch(/231 files changed. These are 201 to 231.*part\/1229.txt/);
    const { files } = await diffOf("/tasks/shop/42?path=LONG");
    expect(files).toHaveLength(1);
    expect(textOf(files[0])).toMatch(/1,000 more characters.*1,00\d more lines are not shown/);
  });
});

describe("the pages", () => {
  it("tell an empty fleet what to type, in commands that work", async () => {
    const { markup, read, database, fleet } = await open();
    const commands = /<pre>([^]*?)<\/pre/.exec((await markup("/")).split("first-steps")[1])[1];
    const repository = makeRepository({
      ...SHOP_FILES,
      "package.json": '{"scripts":{"test":"node --test"}}',
    });
    const programs = temporaryFolder();
    symlinkSync(bin(), join(programs, "gatefleet"));
    repository.git("switch", "--quiet", "--create", "work");
    repository.commit({ "notes.md": "Hello.\n" });
    const env = {
      DATABASE_URL: database.url,
      GATEFLEET_HOME: temporaryFolder(),
      PATH: `${programs}:${process.env.PATH}`,
    };
    execFileSync("sh", ["-ec", unescape(commands)], { cwd: repository.path, env: environment(env) });
    expect(await read("/tasks")).toContain("my-project/ first-task");
    await fleet.setProject({ id: "other", policy: EXTERNAL_POLICY });
    expect(await read("/?project=other")).toContain("gatefleet submit other first-task --head my-branch");
  });

  it("put an old waiver before newer passes, and find a task by its description", async () => {
    const { fleet, read } = await open();
    await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
    await fleet.submit({ ...KEY, head: "v1", description: "Round the <VAT> up\n\nAt last." });
    for (const reason of ["One.", "Two."]) await fleet.override({ ...KEY, head: "v1", reason });
    await fleet.startWorker({ checks: { tests: pass, scan: pass }, concurrency: 16 });
    const keys = Array.from({ length: 52 }, (_, index) => ({ ...KEY, taskId: `later-${index}` }));
    await Promise.all(keys.map((key) => fleet.submit({ ...key, head: "v1" }).then(() => fleet.wait(key))));
    expect(await read("/")).toMatch(
      /Concerns and waivers .*shop\/ 42 Round the <VAT> up Passed by waiver.* Passed Task .*See all 53/,
    );
    const found = await read("/tasks?search=%3Cvat");
    expect([found.includes("shop/ 42"), found.includes("later-")]).toEqual([true, false]);
  });

  it("call a rejected round rejected, under a command agent and after a retry", async () => {
    const { fleet, read } = await open();
    const repository = makeRepository(SHOP_FILES);
    repository.commitOn("work", { "till.js": BROKEN_TILL });
    const agent = { type: "command", run: `echo '${TILL}// Fixed.' > till.js` };
    await fleet.setProject({ id: "shop", repo: repository.path, policy: shopPolicy({}, { agent }) });
    await fleet.setProject({ id: "mall", policy: CUSTOM_POLICY });
    const mall = { ...KEY, projectId: "mall" };
    await fleet.submit({ ...mall, head: "v0" });
    await fleet.submit({ ...mall, head: "v1" });
    await fleet.startWorker({ checks: { tests: () => fail(), scan: pass } });
    await fleet.submit({ ...KEY, head: "work" });
    await Promise.all([fleet.wait(KEY), fleet.wait(mall)]);
    await fleet.retry(mall);
    expect(await read("/tasks/shop/42")).toMatch(/Branch work .*Round 1 \w+ Rejected/);
    expect(await read("/tasks/mall/42")).toMatch(/Round 2 v1 Rejected.*Round 1 v0 Superseded/);
  });

  it("do not call a task running while no worker is alive", async () => {
    const { fleet, read, sql } = await open();
    await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
    await fleet.submit({ ...KEY, head: "v1" });
    await sql(`update engine.tasks set waiting_on = 'QA check "tests", on dead-1'`);
    for (const path of ["/tasks", "/tasks/shop/42"]) {
      expect(await read(path)).toMatch(/No worker is running.*In QA, stalled.*a worker, and none is running/);
      expect(await read(path)).not.toContain("dead-1");
    }
    await fleet.startWorker();
    expect(await read("/tasks")).not.toMatch(/No worker is running|stalled/);
  });

  it("show the whole fleet whatever project was chosen, name lost workers, and say where the list stops", async () => {
    const { fleet, read, markup, sql } = await open(SCENE_SETTINGS);
    await fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
    await fleet.submit({ ...KEY, head: "v1" });
    await fleet.startWorker();
    await failDelivery(fleet, { projectId: "hooks", taskId: "1" });
    await sql(`insert into engine.events select 'shop', '42', n, now(), 'taken_over', 1, 'v1', 'qa', 'awaiting_qa',
      '{"worker": "dead-1", "reason": "worker_died"}' from generate_series(101, 123) n`);
    expect(await markup("/tasks?project=shop")).toContain('href="/fleet"');
    expect(await read("/fleet?project=shop")).toMatch(
      /hooks\/ 1 failed.*takeover dead-1 worker died.*latest 20 of 23/,
    );
  });

  it("show the landing queue's order, its batch, and why it is paused", async () => {
    const landing = await openLanding();
    const { read } = await open({ database: landing.database });
    await landing.queue({ first: { a: "" }, second: { b: "" } }, () => {
      // On a base that has moved, even the first change must be tested again.
      landing.pushToMain({ c: "" });
      landing.hold();
    });
    await expect
      .poll(() => read("/queue"))
      .toMatch(/shop: main Testing a batch of 2 changes.*1\. shop\/ first Under test.*2\. shop\/ second/);
    landing.hook(
      "pre-receive",
      'read old new ref; [ $ref != refs/heads/main ] || { echo "main is frozen"; exit 1; }',
    );
    landing.release();
    await expect.poll(() => read("/queue")).toMatch(/The queue is paused.*main is frozen.*Try again now/);
  });
});
