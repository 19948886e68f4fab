import pg from "pg";
import { GatefleetError, messageOf } from "../src/core/errors.ts";

/** Lost connections, shutdowns, exhausted resources, our own idle time-out, and a standby after a failover. */
const UNAVAILABLE = /^(08|53|57P0|25P03|25006)/;
/** A lock time-out, a statement time-out or cancellation, and a deadlock. The connection itself is sound. */
const BUSY = /^(55P03|57014|40P01|40001)/;
/** Wrong credentials, no such database, no privilege. */
const MISCONFIGURED = /^(28|3D|42501)/;
/** A migration refused to run, and its message says why. */
const RAISED = "P0001";
const UNIQUE_VIOLATION = "23505";

/** The database cannot do the work now. It says nothing about the request, which may simply be made again. */
export class DatabaseUnavailable extends GatefleetError {
  constructor(message: string, options?: ErrorOptions) {
    super("unavailable", message, options);
  }
}

/** The database gave up on one statement. A smaller or later one may well succeed. */
class DatabaseBusy extends DatabaseUnavailable {}

/** Turns what the driver threw into an error for people. A fault in a query or in the code stays as it is. */
export function explainFailure(error: unknown, address: string): unknown {
  if (error instanceof TypeError || error instanceof RangeError || error instanceof SyntaxError) return error;
  const code = error instanceof pg.DatabaseError ? (error.code ?? "") : null;
  const cause = { cause: error };
  if (code === null || UNAVAILABLE.test(code)) {
    return new DatabaseUnavailable(`Cannot reach the database at ${address}: ${messageOf(error)}`, cause);
  }
  if (BUSY.test(code))
    return new DatabaseBusy(`The database at ${address} is busy: ${messageOf(error)}`, cause);
  if (code === RAISED) return new GatefleetError("invalid", messageOf(error), cause);
  if (!MISCONFIGURED.test(code)) return error;
  const message = `The database at ${address} refused: ${messageOf(error)}. Check DATABASE_URL.`;
  return new GatefleetError("invalid", message, cause);
}

/** The transaction lost to others or ran out of time. A unique violation means that two created the same task. */
export const isContention = (error: unknown): boolean =>
  error instanceof DatabaseBusy || (error instanceof pg.DatabaseError && error.code === UNIQUE_VIOLATION);

export const isUnavailable = (error: unknown): boolean => error instanceof DatabaseUnavailable;
