import { Database } from "../../db/connect.ts";
import { isUnavailable } from "../../db/errors.ts";
import { migrate } from "../../db/migrate.ts";
import { GatefleetError } from "../core/errors.ts";
import type { Logger } from "../core/logger.ts";
import type { Limits } from "../core/machine/draft.ts";
import type { TaskKey } from "../core/names.ts";
import { batched } from "./batched.ts";
import { Committer } from "./committer.ts";
import { JobQueue } from "./queue.ts";
import { readRecords } from "./read-tasks.ts";
import { RulesCache } from "./rules.ts";
import { Signals } from "./signals.ts";
import { drawTickets, readPending } from "./submissions.ts";

const CLOSE_WAIT_MS = 2000;

/** One process's connection to the fleet's database. */
export class Store {
  readonly db: Database;
  readonly queue: JobQueue;
  readonly signals: Signals;
  readonly rules: RulesCache;
  readonly limits: Limits;
  readonly logger: Logger | undefined;
  readonly committer = new Committer(this);
  readonly readRecord = batched((keys: TaskKey[]) => readRecords(this.db, keys));
  readonly drawTicket = batched((keys: TaskKey[]) => drawTickets(this.db, keys));
  readonly readPending = batched((keys: TaskKey[]) => readPending(this.db, keys));

  constructor(options: { url: string; directUrl?: string; limits: Limits; logger?: Logger }) {
    this.db = new Database(options.url, options.directUrl);
    this.queue = new JobQueue(this.db, (error) => this.logger?.debug({ err: error }, "pg-boss"));
    this.signals = new Signals(this.db);
    this.rules = new RulesCache(this.db);
    this.limits = options.limits;
    this.logger = options.logger;
  }

  /** Returns how many migrations it applied. */
  migrate(): Promise<number> {
    return migrate(this.db, () => this.queue.boss());
  }

  /**
   * Logs a fault of background work. An outage is logged once, by the worker, not by all who meet it.
   * That the work's project has been removed meanwhile is no fault.
   */
  logFault(error: unknown, message: string): void {
    const isGone = error instanceof GatefleetError && error.code === "not_found";
    this.logger?.[isUnavailable(error) || isGone ? "debug" : "error"]({ err: error }, message);
  }

  /** Lets what is in flight finish, but not for long: the database may not be answering. */
  async close(): Promise<void> {
    const impatience = setTimeout(() => this.db.abandon(), CLOSE_WAIT_MS);
    await Promise.all([this.committer.settled(), this.signals.close()]);
    await this.queue.stop();
    await this.db.close();
    clearTimeout(impatience);
  }
}
