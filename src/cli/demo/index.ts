import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { App } from "../../app.ts";
import { readConfig } from "../../config.ts";
import { Fault } from "../../core/errors.ts";
import type { TaskEvent } from "../../core/events.ts";
import type { TaskView } from "../../core/task-view.ts";
import { adminCaller } from "../../operations/permissions.ts";
import { setProject } from "../../operations/projects.ts";
import { submit } from "../../operations/submit.ts";
import { wait } from "../../operations/wait.ts";
import { describeTask } from "../describe-task.ts";
import { exitCodeOfTask } from "../exit-codes.ts";
import { sandboxIfPossible } from "../local-sandbox.ts";
import { withApp } from "../open.ts";
import { type Options, paint, print, remark, remarksOf } from "../output.ts";
import { Progress } from "../progress.ts";
import { interruptible } from "../signals.ts";
import { BRANCH, buildShop, POLICY } from "./shop.ts";

const KEY = { projectId: "shop", taskId: "discounts" };

/** Runs a small fleet in a folder of its own, and removes it afterwards. */
export function demo(options: Options): Promise<number> {
  return interruptible(async (signal) => {
    const { sandbox, notice } = await sandboxIfPossible(readConfig());
    if (notice) remark(options, notice);
    const folder = mkdtempSync(join(tmpdir(), "gatefleet-demo-"));
    const PATH = `${dirname(process.execPath)}:${process.env.PATH}`;
    const env = {
      PATH,
      HOME: process.env.HOME,
      GATEFLEET_HOME: join(folder, "home"),
      GATEFLEET_SANDBOX: sandbox,
    };
    try {
      remark(
        options,
        "A change with a failing test and a made-up secret, two workers, and a script as the agent.\n",
      );
      await buildShop(join(folder, "shop"));
      const task = await withApp(
        (app) => play(app, join(folder, "shop"), env, options, signal),
        readConfig(env),
      );
      print(options, task, () => `\n${describeTask(task)}`);
      return exitCodeOfTask(task);
    } finally {
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    }
  });
}

async function play(
  app: App,
  repo: string,
  env: NodeJS.ProcessEnv,
  options: Options,
  signal: AbortSignal,
): Promise<TaskView> {
  const caller = adminCaller("the demo");
  const command = [...process.execArgv, process.argv[1] as string, "worker"];
  const workers = [1, 2].map(() =>
    spawn(process.execPath, command, { env, stdio: ["ignore", "pipe", "inherit"] }),
  );
  const exits = workers.map((worker) => once(worker, "exit"));
  try {
    await Promise.all([
      setProject(app, caller, { id: KEY.projectId, repo, policy: POLICY }),
      ...workers.map(isReady),
    ]);
    const progress = new Progress(app, KEY, options, 0);
    await submit(app, caller, {
      ...KEY,
      head: BRANCH,
      description: "Let a basket take a discount in percent.",
    });

    let owner: string | undefined;
    const killDuringTests = (event: TaskEvent) => {
      if (event.type === "claimed") owner = event.data.worker;
      const victim = workers.find(({ pid }) => owner?.includes(`-${pid}-`));
      if (event.type !== "checked" || workers.some(({ killed }) => killed) || !victim?.kill("SIGKILL"))
        return;
      progress.say(paint("red", `kill -9 ${victim.pid}, while it runs the tests`, remarksOf(options)));
    };
    return await progress.during(wait(app, caller, { ...KEY, timeoutSeconds: 120 }, signal), killDuringTests);
  } finally {
    for (const worker of workers) worker.kill();
    await Promise.all(exits);
  }
}

function isReady(worker: ChildProcess): Promise<void> {
  return new Promise((resolve, reject) => {
    worker.stdout?.on("data", (lines: Buffer) => lines.includes("worker ready") && resolve());
    worker.on("exit", () => reject(new Fault("A worker of the demo could not start.")));
  });
}
