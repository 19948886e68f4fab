import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { WriteQueue } from "../../src/forge/api/write-queue.ts";
import { FORGES } from "../../src/forge/forges.ts";
import { latch } from "../support/fleet.ts";
import { startGithub } from "../support/github.ts";

const SUMMARY = { state: "passed", title: "Passed", markdown: "Passed", findings: [] };

/** An App that is installed everywhere. `answer` gets each request about a repository, and may leave it to a default. */
async function openApp(answer) {
  const github = await startGithub();
  vi.stubEnv("FORGE_KEY", github.privateKey);
  onTestFinished(() => vi.unstubAllEnvs());
  github.intercept = async (request, path) => {
    if (path.endsWith("/app")) return Response.json({ slug: "gates" });
    if (path.endsWith("/installation")) return Response.json({ id: 70 });
    if (path.endsWith("/access_tokens"))
      return Response.json({ token: "ghs_secret", expires_at: new Date(Date.now() + 3600_000) });
    return (await answer(request, path)) || Response.json({ check_runs: [] });
  };
  const settings = { type: "github", url: github.url, app: { id: 7, privateKeyEnv: "FORGE_KEY" } };
  return (repository, signal) =>
    FORGES.github.open(github.repo, { ...settings, repository }, signal).putStatus("abc", "gate", SUMMARY);
}

describe("writes to GitHub", () => {
  it("go one at a time across an installation's repositories, and a second apart after the first twenty", async () => {
    const arrivals = [];
    let [open, mostOpen] = [0, 0];
    const write = await openApp(async ({ method }) => {
      if (method === "GET") return;
      arrivals.push(performance.now());
      mostOpen = Math.max(mostOpen, ++open);
      await sleep(5);
      open--;
    });
    const startedMs = performance.now();
    await Promise.all(Array.from({ length: 22 }, (_, index) => write(`acme/shop-${index % 3}`)));
    expect([arrivals.length, mostOpen]).toEqual([22, 1]);
    expect(arrivals[21] - startedMs).toBeGreaterThan(1990);
  });

  it("hold up neither another installation nor a worker that stops", async () => {
    const [arrived, released, stop] = [latch(), latch(), new AbortController()];
    const [read, written] = [[], []];
    const write = await openApp(({ method }, path) => {
      (method === "GET" ? read : written).push(path.split("/")[5]);
      return method === "POST" && path.includes("/slow/") && (arrived.resolve(), released);
    });
    const slow = write("acme/slow");
    await arrived;
    const stopped = write("acme/stopped", stop.signal);
    await expect.poll(() => read).toContain("stopped");
    await write("other/quick");
    stop.abort(new Error("Stopping."));
    await expect(stopped).rejects.toThrow("Stopping.");
    released.resolve();
    await Promise.all([slow, write("acme/next")]);
    expect(written).toEqual(["slow", "quick", "next"]);
  });

  it("need no timer within a burst, and a refused one uses none of it", async () => {
    const queue = new WriteQueue({ burst: 2, intervalMs: 3600_000 });
    const send = (value, check = () => {}) => queue.run(async () => value, check);
    const refuse = () => {
      throw new Error("Paused.");
    };
    expect(await send(1)).toBe(1);
    await expect(send(2, refuse)).rejects.toThrow("Paused.");
    expect(await send(3)).toBe(3);
  });
});

describe("GitHub's rate limit", () => {
  it("pauses every repository of the installation, with the writes that wait, and no other", async () => {
    const written = [];
    const write = await openApp(({ method }, path) => {
      if (method === "GET") return undefined;
      written.push(path.split("/")[4].toLowerCase());
      return /acme/i.test(path) && Response.json({}, { status: 429, headers: { "retry-after": "600" } });
    });
    const ended = await Promise.allSettled(["acme/shop", "acme/blog", "ACME/wiki"].map((one) => write(one)));
    for (const { reason } of ended) expect(reason.details.retryAfterSeconds).toBeGreaterThan(500);
    await write("other/shop");
    expect(written).toEqual(["acme", "other"]);
  });
});

describe("a 422", () => {
  it.each([
    [
      [
        { resource: "CheckRun", code: "custom", message: "summary is\ntoo long" },
        { resource: "CheckRun", code: "missing_field", field: "name" },
      ],
      ": summary is too long; name missing_field",
    ],
    [["No commit found for ghs_secret", 7], ": No commit found for ***"],
    ["This SHA has too many statuses", ": This SHA has too many statuses"],
    [null, ""],
  ])("keeps what its errors say: %j", async (errors, said) => {
    const write = await openApp(() =>
      Response.json({ errors, message: "Validation Failed" }, { status: 422 }),
    );
    const { message } = await write("acme/shop").catch((error) => error);
    expect(message.split(" was answered ")[1]).toBe(`422 (Validation Failed${said}).`);
  });
});
