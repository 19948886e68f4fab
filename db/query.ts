import { and, type Column, DrizzleQueryError, eq, type SQL, sql, type SQLWrapper } from "drizzle-orm";
import { drizzle, type PgRemoteDatabase } from "drizzle-orm/pg-proxy";
import type { TaskKey } from "../src/core/names.ts";
import { type Connection, param, toJson } from "./statement.ts";

const builders = new WeakMap<Connection, PgRemoteDatabase>();

/** Makes a typed Drizzle query into a function that runs it on the pool, a transaction or a session. */
export function query<Args extends unknown[], Result>(
  run: (db: PgRemoteDatabase, ...args: Args) => PromiseLike<Result>,
): (connection: Connection, ...args: Args) => Promise<Result> {
  return async (connection, ...args) => {
    const db =
      builders.get(connection) ?? drizzle((text, values) => connection.executeForArrays(text, values));
    builders.set(connection, db);
    try {
      return await run(db, ...args);
    } catch (error) {
      // Drizzle's own error quotes the parameters, and hides what kind of failure it was.
      throw error instanceof DrizzleQueryError ? error.cause : error;
    }
  };
}

type Definition<Values, Result> = (db: PgRemoteDatabase) => {
  prepare(name: string): { execute(values: Values): Promise<Result> };
};

/** A query that serves every request, submission or wait. It is built once for a connection, with placeholders. */
export function preparedQuery<Values extends Record<string, unknown>, Result>(
  define: Definition<Values, Result>,
) {
  const built = new WeakMap<PgRemoteDatabase, { execute(values: Values): Promise<Result> }>();
  return query((db, values: Values) => {
    const prepared = built.get(db) ?? define(db).prepare("");
    built.set(db, prepared);
    return prepared.execute(values);
  });
}

/** Such a query about many tasks at once, which selects from `askedKeys()`. */
export function queryForKeys<Result>(define: Definition<{ keys: string }, Result>) {
  const run = preparedQuery(define);
  return (connection: Connection, keys: TaskKey[]) => run(connection, { keys: packKeys(keys) });
}

/** The two columns of a table, a view or a subquery that name a task. */
type KeyColumns = Record<keyof TaskKey, SQLWrapper>;

export const isTask = (table: KeyColumns, key: TaskKey | KeyColumns): SQL =>
  and(eq(table.projectId, key.projectId), eq(table.taskId, key.taskId)) as SQL;

export const keyColumns = <Table extends KeyColumns>({ projectId, taskId }: Table) =>
  ({ projectId, taskId }) as Pick<Table, keyof TaskKey>;

/** No condition at all if `projectId` is null. */
export const inProject = (table: { projectId: Column }, projectId: string | null): SQL | undefined =>
  projectId === null ? undefined : eq(table.projectId, projectId);

// A list goes as one parameter, so that a statement's text, which is prepared, does not depend on its length.
export const textArray = (values: readonly string[]): SQL => sql`${sql.param(values)}::text[]`;
export const isAnyOf = (column: Column, values: readonly string[]): SQL =>
  sql`${column} = any(${sql.param(values)})`;

export const packKeys = (keys: TaskKey[]): string =>
  toJson(keys.map(({ projectId, taskId }) => [projectId, taskId]));

/** Task keys as a relation to select from: these, or those of a `queryForKeys`. */
export const askedKeys = (keys?: TaskKey[]): SQL =>
  sql`jsonb_array_elements(${keys ? packKeys(keys) : param("keys")}::text::jsonb) with ordinality asked(key, position)`;

/** The columns of `askedKeys`. */
export const asked = {
  projectId: sql`(asked.key->>0)`,
  taskId: sql`(asked.key->>1)`,
  position: sql`asked.position`,
};

export const NOW = sql`now()`;

/** A time by the database's clock. */
export const secondsFromNow = (seconds: number | null): SQL => sql`now() + make_interval(secs => ${seconds})`;

/** Negative for a time in the past, and null for a null. */
export const secondsUntil = (time: Column) => sql<number>`extract(epoch from ${time} - now())::float8`;
