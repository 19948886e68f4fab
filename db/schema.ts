import { sql } from "drizzle-orm";
import {
  bigint,
  boolean,
  foreignKey,
  index,
  integer,
  jsonb,
  primaryKey,
  text,
  uuid,
} from "drizzle-orm/pg-core";
import type { Cycle } from "../src/core/cycle.ts";
import type { EventType } from "../src/core/events.ts";
import type { CheckResult } from "../src/core/findings.ts";
import type { Gate } from "../src/core/gates.ts";
import type { QueueState } from "../src/core/landing/queue.ts";
import type { ModelLimit } from "../src/core/model-limit.ts";
import type { Notification } from "../src/core/notifications.ts";
import type { Policy } from "../src/core/policy/policy.ts";
import type { Origin, RoundState, Source, Status, TaskState } from "../src/core/task.ts";
import type { RUN_TREES, RunReport } from "../src/core/test-runs/report.ts";
import { engine, taskKey, time } from "./engine.ts";

export const STORED_FORMAT = 2;

/** Never changed once written: a round keeps the rules that it opened with. */
export const rules = engine.table("rules", {
  id: text("id").primaryKey(),
  repo: text("repo"),
  policy: jsonb("policy").$type<Policy>().notNull(),
});

export const projects = engine.table("projects", {
  id: text("id").primaryKey(),
  rulesId: text("rules_id")
    .notNull()
    .references(() => rules.id),
  updatedAt: time("updated_at").notNull().defaultNow(),
  /** False for a repository that was only ever given to `run`. The fleet's lists and chores leave it out. */
  registered: boolean("registered").notNull().default(true),
});

/** Tasks that a move of their base may change: it may take them in, or be mended. */
export const IS_WATCHING_BASE = sql`base is not null and source <> 'run' and (status in ('awaiting_user', 'held') or blocked_origin = 'base')`;

/** Tasks that passed with a gate waived. */
export const IS_WAIVED = sql`status = 'awaiting_user' and state->'waivers' is not null`;

/** A task's row is its lock: whoever changes the task, its gate state or its job holds it. */
export const tasks = engine.table(
  "tasks",
  {
    ...taskKey(),
    status: text("status").$type<Status>().notNull(),
    round: integer("round").notNull(),
    head: text("head").notNull(),
    base: text("base"),
    baseBranch: text("base_branch"),
    branch: text("branch"),
    source: text("source").$type<Source>().notNull(),
    rulesId: text("rules_id").notNull(),
    description: text("description"),
    qaCorrections: integer("qa_corrections").notNull(),
    secopsCorrections: integer("secops_corrections").notNull(),
    blockedOrigin: text("blocked_origin").$type<Origin>(),
    blockedReason: text("blocked_reason"),
    waitingOn: text("waiting_on"),
    deadline: time("deadline"),
    tokensUsed: bigint("tokens_used", { mode: "number" }).notNull(),
    seq: integer("seq").notNull(),
    state: jsonb("state").$type<TaskState>().notNull(),
    roundState: jsonb("round_state").$type<RoundState>().notNull(),
    createdAt: time("created_at").notNull(),
    updatedAt: time("updated_at").notNull(),
    baseTip: text("base_tip"),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.taskId] }),
    index("tasks_watching_base").on(table.projectId, table.taskId).where(IS_WATCHING_BASE),
    index("tasks_by_status").on(table.status, table.projectId, table.updatedAt, table.taskId),
    index("tasks_waived").on(table.projectId, table.updatedAt, table.taskId).where(IS_WAIVED),
    index("tasks_by_deadline")
      .on(table.deadline)
      .where(sql`deadline is not null`),
    index("tasks_by_pull_request_head")
      .on(table.projectId, table.head)
      .where(sql`source in ('forge', 'fork')`),
  ],
);

/**
 * A task that a caller's open transaction is creating has no row that others could find locked, and to insert it
 * too would make them wait. So that transaction locks a row here instead.
 */
export const taskLocks = engine.table("task_locks", taskKey(), (table) => [
  primaryKey({ columns: [table.projectId, table.taskId] }),
]);

export const gateStates = engine.table(
  "gate_states",
  {
    ...taskKey(),
    gate: text("gate").$type<Gate>().notNull(),
    step: text("step").$type<Cycle["step"]>().notNull(),
    subagent: text("subagent"),
    nextAction: text("next_action").$type<Cycle["nextAction"]>(),
    correctionReason: text("correction_reason"),
    correctionDiagnosis: text("correction_diagnosis"),
    jobId: uuid("job_id"),
    workerId: text("worker_id"),
    attempt: uuid("attempt"),
    losses: integer("losses").notNull().default(0),
    faults: integer("faults").notNull().default(0),
    dueAt: time("due_at"),
    parked: text("parked").$type<Cycle["parked"]>(),
    turn: integer("turn"),
    insertedAt: time("inserted_at").notNull().defaultNow(),
    updatedAt: time("updated_at").notNull().defaultNow(),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.taskId, table.gate] }),
    index("gate_states_by_worker")
      .on(table.workerId)
      .where(sql`worker_id is not null`),
  ],
);

export const events = engine.table(
  "events",
  {
    ...taskKey(),
    seq: integer("seq").notNull(),
    at: time("at").notNull(),
    type: text("type").$type<EventType>().notNull(),
    round: integer("round").notNull(),
    head: text("head").notNull(),
    gate: text("gate").$type<Gate>(),
    status: text("status").$type<Status>().notNull(),
    data: jsonb("data").notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.taskId, table.seq] }),
    index("events_verdicts")
      .on(table.at, table.projectId)
      .where(sql`type = 'verdict'`),
    index("events_rescues")
      .on(table.at)
      .where(sql`type in ('rescued', 'taken_over')`),
  ],
);

/** One row for each run of a check, and for each run of an agent that printed something. */
export const checkRuns = engine.table(
  "check_runs",
  {
    ...taskKey(),
    /** The worker chooses it, so that a report which is sent twice is stored once. */
    id: uuid("id").notNull(),
    round: integer("round").notNull(),
    gate: text("gate").$type<Gate>().notNull(),
    name: text("name").notNull(),
    output: text("output").notNull(),
    at: time("at").notNull(),
    /** The commit whose tree it ran on. */
    head: text("head"),
    /** Null for an agent, and for a run that has not ended or whose attempt was displaced. */
    outcome: text("outcome").$type<CheckResult["outcome"] | "parked">(),
    durationMs: integer("duration_ms"),
    workerId: text("worker_id"),
    tree: text("tree").$type<(typeof RUN_TREES)[number]>().notNull().default("change"),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.taskId, table.id] }),
    index("check_runs_by_age").on(table.at),
  ],
);

/** What a command's run found, kept so that no other task or attempt runs the same again. */
export const runReports = engine.table(
  "run_reports",
  {
    projectId: text("project_id").notNull(),
    /** A hash of all that the run depends on. */
    key: text("key").notNull(),
    /** The task and the attempt that ran it, or are running it. */
    taskId: text("task_id").notNull(),
    attempt: uuid("attempt").notNull(),
    /** Null while it runs. */
    report: jsonb("report").$type<RunReport>(),
    at: time("at").notNull().defaultNow(),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.key] }),
    index("run_reports_by_age").on(table.at),
  ],
);

/** What a base branch's landing queue remembers. Its changes are the tasks that are `landing`. */
export const landingQueues = engine.table(
  "landing_queues",
  {
    projectId: text("project_id").notNull(),
    base: text("base").notNull(),
    /** The fence: only this job may write the row. */
    jobId: uuid("job_id"),
    workerId: text("worker_id"),
    /** Workers lost during a trial, since a trial last ended. */
    losses: integer("losses").notNull().default(0),
    /** The tasks in the trials that are running. */
    testing: jsonb("testing").$type<string[]>().notNull().default([]),
    state: jsonb("state").$type<QueueState>().notNull().default({ trials: {}, recent: [] }),
    updatedAt: time("updated_at").notNull().defaultNow(),
  },
  (table) => [primaryKey({ columns: [table.projectId, table.base] })],
);

/** What the fleet has learnt of each API key's rate limit. */
export const modelLimits = engine.table("model_limits", {
  /** The host, and the variable that holds the key. */
  keyName: text("key_name").primaryKey(),
  pausedUntil: time("paused_until").notNull().defaultNow(),
  state: jsonb("state").$type<ModelLimit>().notNull(),
});

/** The reviews that have a share of an API key, or wait for one. A task runs one review at a time. */
export const modelQueue = engine.table(
  "model_queue",
  {
    ...taskKey(),
    keyName: text("key_name").notNull(),
    /** Its policy's `model.concurrency`. */
    concurrency: integer("concurrency"),
    queuedAt: time("queued_at").notNull(),
    /** Until then a share is kept for it, while its gate finds a worker. */
    calledUntil: time("called_until"),
    /** The attempt that has the share. Null while it waits. */
    attempt: uuid("attempt"),
    /** It has a request in flight. */
    isAsking: boolean("is_asking").notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.projectId, table.taskId] }),
    index("model_queue_waiting")
      .on(table.keyName, table.queuedAt)
      .where(sql`attempt is null`),
    index("model_queue_sharing")
      .on(table.keyName)
      .where(sql`attempt is not null or called_until is not null`),
  ],
);

/** Numbers all submissions, through SQL or not. */
export const tickets = engine.sequence("tickets");

/** What `engine.submit` was asked, and what came of it. */
export const submissions = engine.table(
  "submissions",
  {
    id: bigint("id", { mode: "number" })
      .primaryKey()
      .default(sql`nextval('engine.tickets')`),
    ...taskKey(),
    head: text("head").notNull(),
    description: text("description"),
    state: text("state").$type<"pending" | "applied" | "refused">().notNull().default("pending"),
    /** Why it was refused, or why it is still pending. */
    reason: text("reason"),
    faults: integer("faults").notNull().default(0),
    createdAt: time("created_at").notNull().defaultNow(),
    /** When it may be tried again. */
    dueAt: time("due_at"),
    /** As it was given. The worker that applies the submission validates it. */
    metadata: jsonb("metadata"),
  },
  (table) => [
    index("submissions_by_task").on(table.projectId, table.taskId, table.id),
    index("submissions_unapplied")
      .on(table.state, table.createdAt)
      .where(sql`state <> 'applied'`),
  ],
);

/** The outbox: what is to be sent to a `notify` URL or to the forge. */
export const deliveries = engine.table(
  "deliveries",
  {
    id: uuid("id").primaryKey(),
    ...taskKey(),
    /** The event that it reports. */
    seq: integer("seq").notNull(),
    /** A URL, or `forge`. */
    target: text("target").notNull(),
    secretEnv: text("secret_env"),
    payload: jsonb("payload").$type<Notification>().notNull(),
    state: text("state").$type<"pending" | "delivered" | "failed">().notNull(),
    attempts: integer("attempts").notNull(),
    lastError: text("last_error"),
    queuedAt: time("queued_at").notNull(),
    dueAt: time("due_at").notNull(),
  },
  (table) => [
    index("deliveries_by_task").on(table.projectId, table.taskId, table.target, table.seq),
    index("deliveries_undelivered")
      .on(table.state, table.queuedAt)
      .where(sql`state <> 'delivered'`),
    index("deliveries_by_age")
      .on(table.queuedAt)
      .where(sql`state = 'delivered'`),
  ],
);

export const workers = engine.table("workers", {
  id: text("id").primaryKey(),
  hostname: text("hostname").notNull(),
  pid: integer("pid").notNull(),
  concurrency: integer("concurrency").notNull(),
  /** False behind a pooler, where a session lock would mean nothing. */
  holdsLock: boolean("holds_lock").notNull(),
  startedAt: time("started_at").notNull().defaultNow(),
  heartbeatAt: time("heartbeat_at").notNull().defaultNow(),
  /** Peers take over from a worker that is silent past this. */
  expiresAt: time("expires_at").notNull(),
  /** The stored format that it writes. A worker of format 1 cannot fill this in, and so cannot start. */
  format: integer("format").notNull(),
});

/** Where each `serve` listens, so that `token link` can name it. */
export const servers = engine.table("servers", {
  id: uuid("id").primaryKey(),
  hostname: text("hostname").notNull(),
  pid: integer("pid").notNull(),
  /** The address that it is bound to. */
  host: text("host").notNull(),
  port: integer("port").notNull(),
  publicUrl: text("public_url"),
  /** A server that is silent past this counts as gone. */
  expiresAt: time("expires_at").notNull(),
});

/** One row, which tells this fleet from any other. */
export const fleet = engine.table("fleet", { id: uuid("id").primaryKey().defaultRandom() });

/** One row: the latest sweep. */
export const sweeps = engine.table("sweeps", {
  id: boolean("id").primaryKey().default(true),
  at: time("at").notNull().defaultNow(),
  rescued: integer("rescued").notNull(),
  /** Rows that the sweep could not handle. */
  problems: jsonb("problems").$type<string[]>().notNull(),
});

export const ROLES = ["admin", "agent", "reporter", "viewer"] as const;
export type Role = (typeof ROLES)[number];

/** HTTP credentials. Revoking one deletes its row, and with it the sessions that were opened with it. */
export const tokens = engine.table(
  "tokens",
  {
    id: text("id").primaryKey(),
    /** SHA-256 of the secret, which is never stored. */
    hash: text("hash").notNull().unique(),
    /** A `link` can only be exchanged, once, for a browser's `session`. */
    kind: text("kind").$type<"token" | "link" | "session">().notNull(),
    role: text("role").$type<Role>().notNull(),
    /** Null for all projects. */
    projectId: text("project_id"),
    name: text("name"),
    parentId: text("parent_id"),
    createdAt: time("created_at").notNull().defaultNow(),
    expiresAt: time("expires_at"),
  },
  (table) => [foreignKey({ columns: [table.parentId], foreignColumns: [table.id] }).onDelete("cascade")],
);
