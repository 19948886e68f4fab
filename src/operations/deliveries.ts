import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import type { DeliverySummary } from "../core/fleet-types.ts";
import { parseInput } from "../core/names.ts";
import { listUndelivered, notifyJobOf, reopenDelivery } from "../store/deliveries.ts";
import { authorize, type Caller, projectFilterSchema } from "./permissions.ts";
import type { Services } from "./services.ts";

const MAX_LISTED = 200;

const deliverySchema = z.object({ id: z.uuid("must be an id from `gatefleet deliveries`") });

/** Notifications that gave up, and those that are still being tried. */
export async function listDeliveries(
  { store }: Services,
  caller: Caller,
  input: unknown,
): Promise<DeliverySummary[]> {
  const projectId = authorize(caller, "manageDeliveries", parseInput(projectFilterSchema, input).projectId);
  return listUndelivered(store.db, projectId, MAX_LISTED);
}

/** Sends a notification again, under the same id. */
export async function redeliver({ store }: Services, caller: Caller, input: unknown): Promise<void> {
  const { id } = parseInput(deliverySchema, input);
  const projectId = authorize(caller, "manageDeliveries");
  await store.queue.boss();
  await store.db.transaction(async (tx) => {
    const streams = await reopenDelivery(tx, id, projectId);
    if (streams.length === 0) throw new GatefleetError("not_found", `There is no delivery ${id}.`);
    await store.queue.enqueue(tx, streams.map(notifyJobOf));
  });
}
