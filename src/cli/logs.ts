import { describeEvent } from "../core/describe-event.ts";
import { GATE_NAMES } from "../core/gates.ts";
import { getEvents, getLogs } from "../operations/tasks.ts";
import { operator, withApp } from "./open.ts";
import { type Options, paint, plain, print } from "./output.ts";

export async function logs(projectId: string, taskId: string, options: Options): Promise<void> {
  const entries = await withApp((app) => getLogs(app, operator(), { ...options, projectId, taskId }));
  const sections = entries.map(
    ({ round, gate, name, output }) =>
      `${paint("bold", `== Round ${round}, ${GATE_NAMES[gate]}: ${name}`)}\n${plain(output).trimEnd()}`,
  );
  print(options, entries, () => sections.join("\n\n") || "No check has printed anything.");
}

export async function events(projectId: string, taskId: string, options: Options): Promise<void> {
  const timeline = await withApp((app) => getEvents(app, operator(), { projectId, taskId }));
  const lines = timeline.map(
    (event) => `${paint("dim", new Date(event.at).toISOString())}  ${plain(describeEvent(event))}`,
  );
  print(options, timeline, () => lines.join("\n"));
}
