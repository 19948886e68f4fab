import { fillPlaceholders, getTableColumns, type Query, sql, type SQL, type SQLWrapper } from "drizzle-orm";
import { PgDialect, type PgTable } from "drizzle-orm/pg-core";
import { drizzle } from "drizzle-orm/pg-proxy";

/** Something that runs SQL: the pool, one of our transactions, or a caller's. It is pg-boss's interface too. */
export interface Executor {
  executeSql(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

/** One of our own connections. Drizzle reads its rows as arrays, in the order of the selected fields. */
export interface Connection extends Executor {
  executeForArrays(text: string, values: unknown[]): Promise<{ rows: unknown[] }>;
}

/** Drizzle's query builder, for subqueries and for what runs through `statement`. */
export const build = drizzle(() => Promise.reject(new Error("Run a built query through `statement`.")));

const dialect = new PgDialect();

/** A statement of the task batch or the poll, which is compiled once, on first use. Its placeholders take the values of `params`. */
export function statement<Params extends object = object, Row = never>(define: () => SQLWrapper) {
  let query: Query | undefined;
  return async (db: Executor, params: Params): Promise<Row[]> => {
    query ??= dialect.sqlToQuery(define().getSQL());
    const values = fillPlaceholders(query.params, params as Record<string, unknown>);
    return (await db.executeSql(query.sql, values)).rows as Row[];
  };
}

export const param = (name: string) => sql.placeholder(name);

/** A parameter made with `toJson`. It goes as text, since drivers disagree on how to send JSON. */
export const json = (name: string): SQL => sql`${param(name)}::text::jsonb`;

/** JSON that Postgres accepts: it refuses NUL and half of a surrogate pair, both of which tools do print. */
export function toJson(value: unknown): string {
  const text = JSON.stringify(value);
  if (!text.includes("\\u")) return text;
  return text.replace(/\\\\|\\u(?:0000|d[89a-f][0-9a-f]{2})/g, (found) =>
    found.length === 2 ? found : "\uFFFD",
  );
}

/** A table's rows as JSON arrays in the order of its columns, which both ends read far faster than objects. */
export function packing<Row>(table: PgTable) {
  const columns = Object.entries(getTableColumns(table));
  const keys = columns.map(([key]) => key as keyof Row);
  const fields = columns.map(([, column], at) => {
    const type = column.getSQLType();
    return type === "jsonb" ? `r->${at}` : `(r->>${at})::${type}`;
  });
  return {
    pack: (rows: Row[]): string => toJson(rows.map((row) => keys.map((key) => row[key]))),
    /** Selects the rows of a parameter that `pack` made. */
    rowsOf: (name: string): SQL =>
      sql`select ${sql.raw(fields.join(", "))} from jsonb_array_elements(${json(name)}) r`,
    /** The current row, for `unpack`. */
    packed: sql`json_build_array(${sql.join(
      columns.map(([, column]) => column),
      sql`, `,
    )})`,
    unpack: (values: unknown[]): Row => {
      const row = {} as Row;
      for (let at = 0; at < keys.length; at++) row[keys[at] as keyof Row] = values[at] as Row[keyof Row];
      return row;
    },
  };
}

/** The `set` of an upsert that replaces every column but these. */
export function replacing(table: PgTable, ...kept: string[]): Record<string, SQL> {
  const columns = Object.entries(getTableColumns(table)).filter(([key]) => !kept.includes(key));
  return Object.fromEntries(columns.map(([key, { name }]) => [key, sql`excluded.${sql.identifier(name)}`]));
}
