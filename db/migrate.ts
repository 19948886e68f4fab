import { fileURLToPath } from "node:url";
import { readMigrationFiles } from "drizzle-orm/migrator";
import type { Database } from "./connect.ts";
import type { Executor } from "./statement.ts";

const migrationsFolder = fileURLToPath(new URL("migrations", import.meta.url));

/**
 * Applies the migrations that the database lacks, and returns how many that was. Replicas that boot
 * together queue on one lock, and a killed one leaves nothing behind, since it is all one transaction.
 */
export async function migrate(db: Database, installJobs: () => Promise<unknown>): Promise<number> {
  if ((await pendingMigrations(db)).length === 0) return 0;
  // `engine.submit` must work from the moment that it exists.
  await installJobs();
  return db.transaction(async (tx) => {
    await tx.executeSql(`set local lock_timeout = 0; set local idle_in_transaction_session_timeout = 30000;
      select pg_advisory_xact_lock(hashtextextended('gatefleet migrations', 0))`);
    // An administrator may have made the schema for a role that could not.
    if (!(await exists(tx, "pg_namespace where nspname = 'engine'")))
      await tx.executeSql("create schema engine");
    await tx.executeSql(
      "create table if not exists engine.migrations (created_at bigint primary key, hash text)",
    );
    const pending = await pendingMigrations(tx);
    for (const { sql, hash, folderMillis } of pending) {
      for (const step of sql) await tx.executeSql(step);
      await tx.executeSql("insert into engine.migrations values ($1, $2)", [folderMillis, hash]);
    }
    return pending.length;
  });
}

async function pendingMigrations(db: Executor) {
  const all = readMigrationFiles({ migrationsFolder });
  if (!(await exists(db, "pg_tables where schemaname = 'engine' and tablename = 'migrations'"))) return all;
  const { rows } = await db.executeSql("select created_at from engine.migrations");
  const applied = new Set((rows as { created_at: string }[]).map((row) => Number(row.created_at)));
  return all.filter(({ folderMillis }) => !applied.has(folderMillis));
}

async function exists(db: Executor, rows: string): Promise<boolean> {
  return (await db.executeSql(`select from ${rows}`)).rows.length > 0;
}
