import { desc, eq, gt, lt, sql } from "drizzle-orm";
import { NOW, query, secondsFromNow } from "../../db/query.ts";
import { fleet, servers } from "../../db/schema.ts";

export type Server = Omit<typeof servers.$inferSelect, "expiresAt">;

/** Records that a server is listening, for the next `seconds`, and forgets those that have gone silent. */
export const saveServer = query(async (db, server: Server, seconds: number) => {
  const set = { expiresAt: secondsFromNow(seconds) };
  await db
    .insert(servers)
    .values({ ...server, ...set })
    .onConflictDoUpdate({ target: servers.id, set });
  await db.delete(servers).where(lt(servers.expiresAt, NOW));
});

export const deleteServer = query((db, id: string) => db.delete(servers).where(eq(servers.id, id)));

/** The servers that have been heard lately, the latest first. */
export const listServers = query((db) =>
  db.select().from(servers).where(gt(servers.expiresAt, NOW)).orderBy(desc(servers.expiresAt)),
);

/** The same for every replica. The database's name tells a fleet from a copy that was restored beside it. */
export const readFleetId = query(async (db) => {
  const [row] = await db
    .select({ id: sql<string>`concat(min(${fleet.id}::text), current_database())` })
    .from(fleet);
  return row?.id ?? "";
});
