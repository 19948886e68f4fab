import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { temporaryFolder } from "../support/temporary.ts";
import { SANDBOX_MODES, makeProject, uniqueSleep } from "../support/workspaces.ts";

const NOBODY = 65534;

function startProcess({ cache, source }, options) {
  const input = JSON.stringify({ home: cache.home, url: source.path, head: "main", ...options });
  const script = join(import.meta.dirname, "../support/cache-process.ts");
  const child = spawn(process.execPath, [script, input], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return Object.assign(child, { exited });
}

describe.each(SANDBOX_MODES)("with sandbox %s", (sandbox) => {
  it.runIf(process.platform === "linux")(
    "a killed worker leaves no process, and its files are pruned",
    async () => {
      const project = makeProject();
      const { sleep, count } = uniqueSleep();
      const worker = startProcess(project, { sandbox, lines: [`setsid ${sleep} & ${sleep}`] });
      await expect.poll(count).toBe(2);
      const work = join(project.cache.home, "work");
      const folder = join(work, readdirSync(work)[0]);

      worker.kill("SIGSTOP");
      await project.cache.prune();
      expect(existsSync(folder)).toBe(true);
      worker.kill("SIGKILL");
      await worker.exited;
      await expect.poll(count).toBe(0);
      await project.cache.prune();
      expect(existsSync(folder)).toBe(false);
    },
  );

  it.each([false, true])(
    "an ordinary user's worker gets rid of folders that a check locked (overlay: %s)",
    async (forCommands) => {
      const home = temporaryFolder();
      const project = makeProject({ "lib/a.js": "a", "b.js": "b" }, { home });
      const uid = process.getuid() === 0 ? NOBODY : undefined;
      if (uid) chownSync(home, uid, uid);
      chmodSync(project.source.path, 0o755);
      const lock = "mkdir -p x/y ~/go/z; touch x/y/z; chmod 0 x/y x lib ~/go; chmod 500 ~ .; echo locked";
      const isOverlay = forCommands && sandbox === "bwrap";
      const look = `${isOverlay ? "test $(stat -f -c %T .) = overlayfs && " : ""}ls; cat lib/a.js`;
      const worker = startProcess(project, { sandbox, uid, forCommands, lines: [lock, look, lock] });
      expect((await worker.stdout.toArray()).join("")).toBe("locked\nb.js\nlib\nalocked\n");
      expect(await worker.exited).toEqual([0, null]);
      expect(readdirSync(join(home, "work"))).toEqual([]);
    },
  );
});

it("workers that are frozen or killed at any moment hold up no other", async () => {
  const project = makeProject({ "a.js": "0" });
  const workers = Array.from({ length: 6 }, () =>
    startProcess(project, { sandbox: SANDBOX_MODES[0], repeat: true, lines: ["echo spoiled | tee a.js"] }),
  );
  await Promise.all(workers.map((worker) => once(worker.stdout, "data")));
  for (const [index, worker] of workers.entries()) {
    project.source.commit({ "a.js": `version ${index}` });
    // Spreads the signals over the steps of a fetch and a checkout.
    await setTimeout(index * 23);
    expect(worker.exitCode).toBeNull();
    worker.kill(index % 2 ? "SIGKILL" : "SIGSTOP");
    await project.cache.prune();
    expect(await project.check("main", "cat a.js")).toBe(`version ${index}`);
  }
  await project.repository.git(["fsck", "--connectivity-only"]);
});
