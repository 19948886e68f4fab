import type { PgBoss } from "pg-boss";
import type { Logger } from "pino";
import type { Database } from "../../db/connect.ts";
import type { Limits } from "../core/machine/draft.ts";
import type { RulesCache } from "./rules.ts";
import type { Signals } from "./signals.ts";

/** What a transaction needs. */
export interface Backend {
  db: Database;
  /** Started on first use: reading needs no pg-boss, and loading it takes longer than a read. */
  boss(): Promise<PgBoss>;
  rules: RulesCache;
  signals: Signals;
  limits: Limits;
  logger: Logger | undefined;
}
