import { keyOf } from "../core/names.ts";
import { listDeliveries, redeliver } from "../operations/deliveries.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, table } from "./output.ts";

export async function list(projectId: string | undefined, options: Options): Promise<void> {
  const deliveries = await withApp((app) => listDeliveries(app, operator(), { projectId }));
  const heading = ["ID", "TASK", "TYPE", "STATE", "ATTEMPTS", "LAST ERROR"];
  const rows = deliveries.map((one) => [
    one.id,
    keyOf(one),
    one.type,
    one.state,
    one.attempts,
    one.lastError,
  ]);
  print(options, deliveries, () =>
    rows.length > 0 ? table(heading, rows) : "Every notification has been delivered.",
  );
}

export async function again(id: string, options: Options): Promise<void> {
  await withApp((app) => redeliver(app, operator(), { id }));
  print(options, { id, state: "pending" }, () => `Delivery ${id} is queued again.`);
}
