import { setTimeout as sleep } from "node:timers/promises";
import type { App } from "../app.ts";
import { describeEvent } from "../core/describe-event.ts";
import { GATE_NAMES } from "../core/gates.ts";
import type { TaskKey } from "../core/names.ts";
import { needsCaller } from "../core/task-view.ts";
import { getEvents, getLogs, getTask } from "../operations/tasks.ts";
import { EXIT } from "./exit-codes.ts";
import { LogTail } from "./log-tail.ts";
import { operator, withApp } from "./open.ts";
import { type Options, paint, plain, print } from "./output.ts";
import { interruptible } from "./signals.ts";

const FOLLOW_MS = 250;

type Entry = Awaited<ReturnType<typeof getLogs>>[number];

const headingOf = ({ round, gate, name, tree }: Entry) =>
  paint(
    "bold",
    `== Round ${round}, ${GATE_NAMES[gate]}: ${name}${tree === "landing" ? ", while landing" : ""}`,
  );

export async function logs(
  projectId: string,
  taskId: string,
  options: Options & { follow?: boolean; round?: string },
): Promise<number | void> {
  const asked = { projectId, taskId, round: options.round };
  if (options.follow) return interruptible((signal) => withApp((app) => follow(app, asked, options, signal)));
  const entries = await withApp((app) => getLogs(app, operator(), asked));
  const sections = entries.map((entry) => `${headingOf(entry)}\n${plain(entry.output).trimEnd()}`);
  print(options, entries, () => sections.join("\n\n") || "No check has printed anything.");
}

/** Prints output as it arrives. With `--json`, each piece is one line. */
async function follow(app: App, asked: TaskKey & { round?: string }, { json }: Options, signal: AbortSignal) {
  const tail = new LogTail();
  let last: string | undefined;
  for (let isOver = false; !isOver;) {
    // The task is read first, so that the logs which are read after its end are whole.
    const task = await getTask(app, asked);
    isOver = needsCaller(task) || task.round > Number(asked.round);
    for (const entry of await getLogs(app, operator(), asked, tail.ended)) {
      const output = tail.gained(entry);
      if (!output) continue;
      const heading = entry.id === last ? "" : `${last ? "\n" : ""}${headingOf(entry)}\n`;
      process.stdout.write(json ? `${JSON.stringify({ ...entry, output })}\n` : heading + plain(output));
      last = entry.id;
    }
    if (!isOver) await sleep(FOLLOW_MS, undefined, { signal });
  }
  return EXIT.passed;
}

export async function events(projectId: string, taskId: string, options: Options): Promise<void> {
  const timeline = await withApp((app) => getEvents(app, operator(), { projectId, taskId }));
  const lines = timeline.map(
    (event) => `${paint("dim", new Date(event.at).toISOString())}  ${plain(describeEvent(event))}`,
  );
  print(options, timeline, () => lines.join("\n"));
}
