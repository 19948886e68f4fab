import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { readConfig } from "../../config.ts";
import { Fault } from "../../core/errors.ts";
import { describeTask } from "../describe-task.ts";
import { exitCodeOfTask } from "../exit-codes.ts";
import { sandboxIfPossible } from "../local-sandbox.ts";
import { withApp } from "../open.ts";
import { type Options, print, remark } from "../output.ts";
import { interruptible } from "../signals.ts";
import { play } from "./play.ts";
import { buildShop } from "./shop.ts";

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
        "A change with a failing test and a made-up secret, three workers, and a script as the agent.\n",
      );
      await buildShop(join(folder, "shop"));
      const tasks = await withApp(
        (app) => withWorkers(env, (workers) => play({ app, workers, options, signal }, join(folder, "shop"))),
        readConfig(env),
      );
      const headlines = tasks.map((task) => `\n${describeTask(task).split("\n\n")[0]}`);
      print(options, tasks[0], () => headlines.join("\n"));
      return Math.max(...tasks.map(exitCodeOfTask));
    } finally {
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    }
  });
}

async function withWorkers<Result>(
  env: NodeJS.ProcessEnv,
  use: (workers: ChildProcess[]) => Promise<Result>,
) {
  const command = [...process.execArgv, process.argv[1] as string, "worker"];
  const workers = [1, 2, 3].map(() =>
    spawn(process.execPath, command, { env, stdio: ["ignore", "pipe", "inherit"] }),
  );
  const exits = workers.map((worker) => once(worker, "exit"));
  try {
    await Promise.all(workers.map(isReady));
    return await use(workers);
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
