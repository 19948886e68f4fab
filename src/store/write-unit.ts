import { sql } from "drizzle-orm";
import type { PgBoss } from "pg-boss";
import { checkLogs, events, gateStates, submissions, tasks } from "../../db/schema.ts";
import { build, json, replacing, statement, toJson } from "../../db/statement.ts";
import type { Cycle } from "../core/cycle.ts";
import type { Task } from "../core/task.ts";
import { insertDeliveries, streamOf } from "./deliveries.ts";
import { addErrands } from "./errands.ts";
import { cycleRows, eventRows, taskRows } from "./rows.ts";
import { CHANNEL, payloadsOf } from "./signals.ts";
import type { Unit } from "./unit.ts";

type Lists = "created" | "updated" | "dropped" | "cycles" | "events" | "payloads";

const writeRows = statement<Record<Lists, string>>(() => {
  // No conflict clause: if another transaction has created the task meanwhile, this one must start again.
  const create = build.insert(tasks).select(taskRows.rowsOf("created"));
  const update = build
    .insert(tasks)
    .select(taskRows.rowsOf("updated"))
    .onConflictDoUpdate({
      target: [tasks.projectId, tasks.taskId],
      set: replacing(tasks, "projectId", "taskId"),
    });
  const drop = build.delete(gateStates).where(sql`(project_id, task_id, gate) in (
    select d->>0, d->>1, d->>2 from jsonb_array_elements(${json("dropped")}) d)`);
  const keep = build
    .insert(gateStates)
    .select(cycleRows.rowsOf("cycles"))
    .onConflictDoUpdate({
      target: [gateStates.projectId, gateStates.taskId, gateStates.gate],
      set: replacing(gateStates, "projectId", "taskId", "gate"),
    });
  const append = build.insert(events).select(eventRows.rowsOf("events"));
  return sql`
    with created as (${create.getSQL()}), updated as (${update.getSQL()}), dropped as (${drop.getSQL()}),
      kept as (${keep.getSQL()}), appended as (${append.getSQL()})
    select pg_notify(${CHANNEL}, payload) from jsonb_array_elements_text(${json("payloads")}) payload`;
});

const insertLogs = statement<{ logs: string }>(
  () => sql`
    insert into ${checkLogs} (project_id, task_id, round, gate, name, output)
    select * from jsonb_to_recordset(${json("logs")})
      as l("projectId" text, "taskId" text, round int, gate text, name text, output text)`,
);

const settleSubmissions = statement<{ settled: string }>(
  () => sql`
    update ${submissions} s set state = case when applied then 'applied' else 'refused' end,
      reason = case when not applied then 'A later submission of this task was applied first.' end
    from jsonb_to_recordset(${json("settled")}) as r(id bigint, applied boolean)
    where s.id = r.id and s.state = 'pending'`,
);

/** The statements that store a unit: its rows, its events, and the signals that go out when it commits. */
export function writeUnit(unit: Unit, boss: PgBoss, origin: string): (() => Promise<unknown>)[] {
  const [created, updated, cycles]: [Task[], Task[], Cycle[]] = [[], [], []];
  const dropped: string[][] = [];
  for (const { loaded, state, changed } of unit.entries.values()) {
    if (!changed || !state) continue;
    (loaded.task ? updated : created).push(state.task);
    if (state.cycle) cycles.push(state.cycle);
    for (const { projectId, taskId, gate } of loaded.rows) {
      if (gate !== state.cycle?.gate) dropped.push([projectId, taskId, gate]);
    }
  }
  if (created.length + updated.length === 0) return [];

  const { tx, logs, deliveries, submissions: settled } = unit;
  if (deliveries.length > 0) unit.signals.add("q gate-notify");
  const rows = {
    created: taskRows.pack(created),
    updated: taskRows.pack(updated),
    dropped: toJson(dropped),
    cycles: cycleRows.pack(cycles),
    events: eventRows.pack(unit.events),
    payloads: toJson(payloadsOf(origin, unit.signals)),
  };
  const calls: (() => Promise<unknown>)[] = [() => writeRows(tx, rows)];
  if (logs.length > 0) calls.push(() => insertLogs(tx, { logs: toJson(logs) }));
  if (settled.length > 0) calls.push(() => settleSubmissions(tx, { settled: toJson(settled) }));
  if (deliveries.length > 0) {
    calls.push(() => insertDeliveries(tx, deliveries));
    calls.push(() => addErrands(tx, boss, "gate-notify", deliveries.map(streamOf)));
  }
  return calls;
}
