import { keyOf } from "../core/names.ts";
import { plural } from "../core/text.ts";
import * as actions from "../operations/actions.ts";
import { operator, withApp } from "./open.ts";
import { type Options, plain, print } from "./output.ts";

export async function rescue(options: Options): Promise<void> {
  const report = await withApp((app) => actions.rescue(app, operator()));
  const lines = [
    ...report.rescued.map((rescued) => `Rescued ${keyOf(rescued)} (${rescued.reason}): ${rescued.action}`),
    ...(report.requeued > 0
      ? [`Queued ${plural(report.requeued, "submission, notification or tick job")} again.`]
      : []),
    ...report.problems.map((problem) => `Could not rescue ${problem}`),
  ];
  print(options, report, () => plain(lines.join("\n")) || "Nothing needed rescue.");
}
