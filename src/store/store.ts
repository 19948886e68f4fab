import type { PgBoss } from "pg-boss";
import type { Logger } from "pino";
import { Database } from "../../db/connect.ts";
import { isUnavailable } from "../../db/errors.ts";
import { startBoss } from "../../db/jobs.ts";
import { migrate } from "../../db/migrate.ts";
import type { Limits } from "../core/machine/draft.ts";
import type { TaskKey } from "../core/names.ts";
import type { Rules } from "../core/task.ts";
import type { Backend } from "./backend.ts";
import { batched } from "./batch.ts";
import { Committer } from "./committer.ts";
import { readRecords, readUnlessAtGate } from "./read-tasks.ts";
import { readForSubmit, RulesCache } from "./rules.ts";
import { Signals } from "./signals.ts";
import { readPending } from "./submissions.ts";

const CLOSE_WAIT_MS = 2000;

export interface StoreOptions {
  url: string;
  directUrl: string | undefined;
  limits: Limits;
  logger: Logger | undefined;
}

/** One process's connection to the fleet's database. */
export class Store implements Backend {
  readonly db: Database;
  readonly signals: Signals;
  readonly limits: Limits;
  readonly logger: Logger | undefined;
  readonly rules = new RulesCache();
  /** The rules that each project without a repository had when a submission last read them. */
  readonly opaqueProjects = new Map<string, Rules>();
  readonly committer = new Committer(this);
  readonly readRecord = batched((keys: TaskKey[]) => readRecords(this.db, keys));
  readonly readUnlessAtGate = batched((keys: TaskKey[]) => readUnlessAtGate(this.db, keys));
  readonly readForSubmit = batched((projectIds: string[]) => readForSubmit(this.db, this.rules, projectIds));
  readonly readPending = batched((keys: TaskKey[]) => readPending(this.db, keys));
  #boss: Promise<PgBoss> | undefined;

  constructor({ url, directUrl, limits, logger }: StoreOptions) {
    this.db = new Database(url, directUrl);
    this.signals = new Signals(this.db);
    this.limits = limits;
    this.logger = logger;
  }

  boss(): Promise<PgBoss> {
    this.#boss ??= startBoss(this.db, (error) => this.logger?.debug({ err: error }, "pg-boss")).catch(
      (error) => {
        this.#boss = undefined;
        throw error;
      },
    );
    return this.#boss;
  }

  /** Returns how many migrations it applied. */
  migrate(): Promise<number> {
    return migrate(this.db, () => this.boss());
  }

  /** Logs a fault of background work. An outage is logged once, by the worker, not by all who meet it. */
  logFault(error: unknown, message: string): void {
    this.logger?.[isUnavailable(error) ? "debug" : "error"]({ err: error }, message);
  }

  /** Lets what is in flight finish, but not for long: the database may not be answering. */
  async close(): Promise<void> {
    const impatience = setTimeout(() => this.db.abandon(), CLOSE_WAIT_MS);
    await Promise.all([this.committer.settled(), this.signals.close()]);
    await this.#boss?.then((boss) => boss.stop({ graceful: false })).catch(() => {});
    await this.db.close();
    clearTimeout(impatience);
  }
}
