import type { ChildProcess } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { App } from "../../app.ts";
import type { TaskEvent } from "../../core/events.ts";
import type { TaskView } from "../../core/task-view.ts";
import { land } from "../../operations/actions.ts";
import { listLanding } from "../../operations/landing.ts";
import { adminCaller } from "../../operations/permissions.ts";
import { setProject } from "../../operations/projects.ts";
import { submit } from "../../operations/submit.ts";
import { wait } from "../../operations/wait.ts";
import { type Options, paint, remark, remarksOf } from "../output.ts";
import { Progress } from "../progress.ts";
import { POLICY } from "./shop.ts";

const [DISCOUNTS, RECEIPTS] = [
  { projectId: "shop", taskId: "discounts" },
  { projectId: "shop", taskId: "receipts" },
];
const caller = adminCaller("the demo");

interface Demo {
  app: App;
  workers: ChildProcess[];
  options: Options;
  signal: AbortSignal;
}

/** Takes one change through both gates, and then lands it together with a second. Returns both as they end. */
export async function play({ app, workers, options, signal }: Demo, repo: string): Promise<TaskView[]> {
  const until = (key: typeof DISCOUNTS) => wait(app, caller, { ...key, timeoutSeconds: 120 }, signal);
  function kill(workerId: string | null, progress: Progress, when: string): void {
    const victim = workers.find(({ pid }) => workerId?.includes(`-${pid}-`));
    if (victim?.kill("SIGKILL"))
      progress.say(paint("red", `kill -9 ${victim.pid}, ${when}`, remarksOf(options)));
  }
  await setProject(app, caller, { id: "shop", repo, policy: POLICY });

  const first = new Progress(app, DISCOUNTS, options, 0);
  await submit(app, caller, {
    ...DISCOUNTS,
    head: "discounts",
    description: "Let a basket take a discount in percent",
  });
  let owner: string | null = null;
  const killDuringTests = (event: TaskEvent) => {
    if (event.type === "claimed") owner = event.data.worker;
    if (event.type === "checked" && !workers.some(({ killed }) => killed))
      kill(owner, first, "while it runs the tests");
  };
  const discounts = await first.during(until(DISCOUNTS), killDuringTests);
  if (discounts.status !== "awaiting_user") return [discounts];

  remark(
    options,
    "\nA second change passes alone, but not together with the first. Both are told to land.\n",
  );
  const second = new Progress(app, RECEIPTS, options, 0);
  async function landBoth(): Promise<TaskView[]> {
    await submit(app, caller, {
      ...RECEIPTS,
      head: "receipts",
      description: "List the price of each basket",
    });
    const receipts = await until(RECEIPTS);
    for (const task of [discounts, receipts]) await land(app, caller, task);
    const landed = await until(DISCOUNTS);
    second.say(`The first change is ${landed.status}`);
    let [queued] = await listLanding(app, caller);
    for (; queued?.state === "queued"; [queued] = await listLanding(app, caller))
      await sleep(50, null, { signal });
    kill(queued?.workerId ?? null, second, "while it tests the two together");
    await land(app, caller, await until(RECEIPTS));
    return [landed, await until(RECEIPTS)];
  }
  return second.during(landBoth());
}
