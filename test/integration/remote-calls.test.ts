import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { git } from "../../src/git/git.ts";
import { checkRemote } from "../../src/git/refs.ts";
import { TRACE_PACKETS, watchSilence } from "../../src/git/silence.ts";
import { serveGitProtocol, serveRepository } from "../support/git-server.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { makeCache, never } from "../support/workspaces.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

const useFakeClock = () => vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
const outcomeOf = (promise) => promise.catch((error) => error);
const LARGE = 2 ** 20;
const makeLargeRepository = () => makeRepository({ large: randomBytes(LARGE) });

/** Unlike `vi.waitFor`, this leaves a fake clock where it is. */
async function until(condition) {
  do await sleep(10);
  while (!condition());
}

function addBranches(source, count) {
  return Array.from({ length: count }, (_, n) => {
    const commit = source.git("commit-tree", "-m", `Change ${n}`, "-p", "main", "main^{tree}");
    source.git("branch", `change-${n}`, commit);
    return commit;
  });
}

describe("many calls to one remote", () => {
  it.each(["pin", "ensure"])("fetch its history once, in few processes: %s", async (method) => {
    const source = makeLargeRepository();
    const heads = addBranches(source, 24);
    const { url, state } = await serveGitProtocol(source);
    const cache = makeCache();
    const calls = heads.map((head, n) => {
      const repository = cache.repository({ url });
      return method === "pin"
        ? repository.pin({ head: `change-${n}` })
        : repository.ensure([head], new AbortController().signal);
    });
    await Promise.all(calls);
    expect(state.sentBytes).toBeLessThan(1.5 * LARGE);
    expect(state.connections).toBeLessThan(heads.length);
    const found = await cache.repository({ url }).git(["rev-list", "--no-walk=unsorted", ...heads]);
    expect(String(found).trim().split("\n")).toEqual(heads);
  });

  it("fetch one new commit once", async () => {
    const source = makeRepository();
    const { url, state } = await serveGitProtocol(source);
    const repository = makeCache().repository({ url });
    await repository.pin({ head: "main" });
    source.commitOn("feature", { large: randomBytes(LARGE) });
    await Promise.all(Array.from({ length: 8 }, () => repository.pin({ head: "feature" })));
    expect(state.sentBytes).toBeLessThan(1.5 * LARGE);
  });

  it("are not failed by one that names an unknown commit, or by one that gives up", async () => {
    const source = makeRepository();
    const heads = addBranches(source, 6);
    const { url, state, allow } = await serveGitProtocol(source, 0);
    const repository = makeCache().repository({ url });
    const stop = new AbortController();
    const abandoned = outcomeOf(repository.ensure([source.base], stop.signal));
    await until(() => state.open === 1);
    const unknown = outcomeOf(repository.ensure(["1".repeat(40)], never));
    const others = Promise.all(heads.map((head) => repository.ensure([head], never)));
    stop.abort(new Error("Cancelled"));
    expect(await abandoned).toMatchObject({ message: "Cancelled" });
    allow(Infinity);
    await others;
    expect(await unknown).toMatchObject({ code: "invalid" });
  });

  it("never get a listing that began before they asked", async () => {
    const source = makeRepository();
    source.commitOn("feature", { "a.js": "old" });
    // Enough for the server's capabilities, and not for its refs.
    const { url, state, allow } = await serveGitProtocol(source, 200);
    const repository = makeCache().repository({ url });
    const early = repository.pin({ head: "feature" });
    await until(() => state.allowedBytes === 0);
    const head = source.commitOn("feature", { "a.js": "new" });
    const late = repository.pin({ head: "feature" });
    allow(Infinity);
    expect((await late).head).toBe(head);
    expect((await early).head).not.toBe(head);
  });

  it("do not share credentials", async () => {
    const authorization = `Basic ${btoa("user:letmein-please")}`;
    const { url } = await serveRepository(makeRepository(), { authorization });
    const headers = Array.from({ length: 12 }, (_, n) => (n % 2 ? authorization : "Basic d3Jvbmc="));
    const outcomes = await Promise.allSettled(
      headers.map((header) => checkRemote({ url, authorization: async () => header })),
    );
    expect(outcomes.map(({ status }) => status)).toEqual(
      headers.map((header) => (header === authorization ? "fulfilled" : "rejected")),
    );
  });
});

describe("a silent remote", () => {
  it.each(["git", "http"])(
    "holds few processes, delays no other, and fails all its callers after 30 s: %s",
    async (scheme) => {
      const source = makeRepository();
      const silent = await serveGitProtocol(source, 0);
      const living = await serveGitProtocol(source);
      const cache = makeCache();
      const repository = cache.repository({ url: `${scheme}://127.0.0.1:${silent.port}/shop.git` });
      silent.state.deaf = true;
      useFakeClock();
      const calls = Array.from({ length: 16 }, (_, n) => outcomeOf(repository.pin({ head: `change-${n}` })));
      await until(() => silent.state.open > 0);
      expect((await cache.repository({ url: living.url }).pin({ head: "main" })).head).toBe(source.base);
      expect(silent.state.mostOpen).toBeLessThanOrEqual(4);

      let ended = false;
      const outcomes = Promise.all(calls).finally(() => (ended = true));
      await until(() => vi.advanceTimersByTime(5000) && ended);
      for (const outcome of await outcomes) {
        expect(outcome).toMatchObject({ code: "unavailable", message: expect.stringContaining("for 30 s") });
      }
      expect(silent.state.connections).toBeLessThanOrEqual(4);
      await until(() => silent.state.open === 0);
    },
  );

  it("is told from a slow one, in the middle of a transfer", async () => {
    const source = makeLargeRepository();
    const { url, allow } = await serveGitProtocol(source, 0);
    const repository = makeCache().repository({ url });
    useFakeClock();
    let outcome;
    void outcomeOf(repository.ensure([source.base], never)).then((error) => (outcome = error));
    // Each sign of life cancels the running time limit and starts another.
    const cancelled = vi.spyOn(globalThis, "clearTimeout");
    for (let step = 1; step <= 4; step++) {
      cancelled.mockClear();
      allow(200_000);
      await until(() => outcome || cancelled.mock.calls.length > 0);
      vi.advanceTimersByTime(20_000);
    }
    expect(outcome).toBeUndefined();
    await until(() => vi.advanceTimersByTime(5000) && outcome);
    expect(outcome).toMatchObject({ code: "unavailable", message: expect.stringContaining("for 30 s") });
  });

  it("is not blamed for the time that git spends on a pack that has arrived", async () => {
    const source = makeRepository();
    const { url } = await serveGitProtocol(source);
    useFakeClock();
    const expire = vi.fn();
    const { hear } = watchSilence(expire);
    const call = { cwd: makeRepository({ other: "" }).path, env: TRACE_PACKETS, onActivity: hear };
    await git(["fetch", url, source.base], call);
    vi.advanceTimersByTime(600_000);
    expect(expire).not.toHaveBeenCalled();
  });

  it("keeps no process of a worker that was killed", async () => {
    const { port, state } = await serveGitProtocol(makeRepository(), 0);
    state.deaf = true;
    const job = { home: temporaryFolder(), sandbox: "none", head: "main", lines: ["true"] };
    const url = `http://127.0.0.1:${port}/shop.git`;
    const script = join(import.meta.dirname, "../support/cache-process.ts");
    const worker = spawn(process.execPath, [script, JSON.stringify({ ...job, url })]);
    onTestFinished(() => worker.kill("SIGKILL"));
    await until(() => state.open === 1);
    worker.kill("SIGKILL");
    await expect.poll(() => state.open).toBe(0);
  });
});
