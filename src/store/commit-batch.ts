import { WORK_QUEUES } from "../../db/jobs.ts";
import { WORKS } from "../core/cycle.ts";
import type { Transition } from "../core/machine/machine.ts";
import { keyOf } from "../core/names.ts";
import type { Backend } from "./backend.ts";
import { Claiming } from "./claim-jobs.ts";
import type { Claimant } from "./claimant.ts";
import { syncJobs } from "./sync-jobs.ts";
import { type Request, Unit } from "./unit.ts";
import { writeUnit } from "./write-unit.ts";

/** "locked": another transaction holds the task, and the request was not tried. */
export type Outcome = { applied: Transition } | { refused: unknown } | "locked";

/**
 * One transaction: applies requests, settles and adds their jobs, and claims jobs for free slots.
 * So a verdict, its next job, the finished job and often the next claim share one commit.
 * What it claims is added to `claimings` as it goes, for the caller to start or to undo.
 */
export async function commitBatch(
  backend: Backend,
  requests: Request[],
  claimants: Claimant[],
  claimings: Claiming[],
): Promise<Outcome[]> {
  const boss = await backend.boss();
  const { unit, outcomes } = await backend.db.transaction(async (tx) => {
    const unit = new Unit(tx, backend.rules, backend.limits);
    await unit.prepare(requests);
    const outcomes = requests.map((request) => applyIfHeld(unit, request));

    const { calls, added } = syncJobs(unit, boss);
    await tx.sendAhead(calls);
    const woken = new Set(added.map(({ work }) => work));
    for (const work of WORKS) if (unit.signals.has(`q ${WORK_QUEUES[work]}`)) woken.add(work);
    for (const claimant of claimants) {
      for (const work of woken) claimant.due.add(work);
      const claiming = new Claiming(claimant, unit, boss);
      claimings.push(claiming);
      await claiming.fill();
    }

    const claimed = new Set(claimings.flatMap(({ claims }) => claims.map(({ cycle }) => cycle.jobId)));
    for (const { id, work } of added) if (!claimed.has(id)) unit.signals.add(`q ${WORK_QUEUES[work]}`);
    await tx.sendAhead(writeUnit(unit, boss, backend.signals.origin));
    return { unit, outcomes };
  });
  backend.signals.deliver(unit.signals);
  if (unit.events.length > 0) backend.signals.emit("events", unit.events);
  return outcomes;
}

function applyIfHeld(unit: Unit, request: Request): Outcome {
  const entry = unit.entries.get(keyOf(request.key));
  if (!entry) return "locked";
  try {
    return { applied: unit.apply(entry, request) };
  } catch (refused) {
    return { refused };
  }
}
