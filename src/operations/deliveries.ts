import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import { idSchema, parseInput } from "../core/names.ts";
import { type DeliverySummary, listUndelivered, reopenDelivery } from "../store/deliveries.ts";
import { addErrands, announce } from "../store/errands.ts";
import type { Services } from "./services.ts";

const MAX_LISTED = 200;

const scopeSchema = z.object({ projectId: idSchema.optional() });
const deliverySchema = scopeSchema.extend({ id: z.uuid("must be an id from `gatefleet deliveries`") });

/** Notifications that gave up, and those that are still being tried. */
export async function listDeliveries({ store }: Services, input: unknown): Promise<DeliverySummary[]> {
  const { projectId = null } = parseInput(scopeSchema, input);
  return (await listUndelivered(store.db, { projectId, limit: MAX_LISTED })).map(({ delivery }) => delivery);
}

/** Sends a notification again, under the same id. With `projectId`, only one of that project. */
export async function redeliver({ store }: Services, input: unknown): Promise<void> {
  const { id, projectId = null } = parseInput(deliverySchema, input);
  const boss = await store.boss();
  await store.db.transaction(async (tx) => {
    const streams = await reopenDelivery(tx, { id, projectId });
    if (streams.length === 0) throw new GatefleetError("not_found", `There is no delivery ${id}.`);
    await addErrands(tx, boss, "gate-notify", streams);
    await announce(tx, { queue: "gate-notify" });
  });
}
