import pg from "pg";
import { GatefleetError, messageOf } from "../src/core/errors.ts";

/** Lost connections, shutdowns, exhausted resources, our own idle time-out, and a standby after a failover. */
const UNAVAILABLE = /^(08|53|57P0|25P03|25006)/;
/** Wrong credentials, no such database, no privilege. */
const MISCONFIGURED = /^(28|3D|42501)/;
/** A lock time-out, a deadlock, or two transactions that created the same task. */
const CONTENTION = /^(55P03|40P01|40001|23505)/;

/** The database cannot do the work now. It says nothing about the request, which may simply be made again. */
export class DatabaseUnavailable extends GatefleetError {
  constructor(message: string, options?: ErrorOptions) {
    super("unavailable", message, options);
  }
}

/** Turns what the driver threw into an error for people. A fault in a query stays as it is. */
export function explainFailure(error: unknown, address: string): unknown {
  const code = error instanceof pg.DatabaseError ? (error.code ?? "") : null;
  const cause = { cause: error };
  if (code === null || UNAVAILABLE.test(code)) {
    return new DatabaseUnavailable(`Cannot reach the database at ${address}: ${messageOf(error)}`, cause);
  }
  if (!MISCONFIGURED.test(code)) return error;
  const message = `The database at ${address} refused: ${messageOf(error)}. Check DATABASE_URL.`;
  return new GatefleetError("invalid", message, cause);
}

export const isContention = (error: unknown): boolean =>
  error instanceof pg.DatabaseError && CONTENTION.test(error.code ?? "");

export const isUnavailable = (error: unknown): boolean => error instanceof DatabaseUnavailable;
