import { and, eq, getTableColumns, not, sql } from "drizzle-orm";
import { preparedQuery, query, secondsFromNow } from "../../db/query.ts";
import { tokens } from "../../db/schema.ts";
import type { Connection } from "../../db/statement.ts";

export type Token = Omit<typeof tokens.$inferSelect, "hash">;
export type NewToken = Omit<Token, "createdAt" | "expiresAt"> & { hash: string; seconds: number | null };

const { hash, ...shown } = getTableColumns(tokens);
const isLive = sql`coalesce(${tokens.expiresAt} > now(), true)`;

/** A session ends no later than the token that opened it. */
export const insertToken = query((db, { seconds, ...token }: NewToken) => {
  const parent = db
    .select({ expiresAt: tokens.expiresAt })
    .from(tokens)
    .where(eq(tokens.id, token.parentId ?? ""));
  return db
    .insert(tokens)
    .values({ ...token, expiresAt: sql`least(${secondsFromNow(seconds)}, ${parent})` })
    .returning(shown);
});

const selectByHash = preparedQuery((db) =>
  db
    .select({ hash, token: shown })
    .from(tokens)
    .where(and(sql`${hash} = any(${sql.placeholder("hashes")})`, isLive)),
);

/** One answer for each hash, in order. */
export async function readTokens(db: Connection, hashes: string[]): Promise<(Token | null)[]> {
  const rows = await selectByHash(db, { hashes: [...new Set(hashes)] });
  const found = new Map(rows.map((row) => [row.hash, row.token]));
  return hashes.map((given) => found.get(given) ?? null);
}

export const selectTokens = query((db) =>
  db.select(shown).from(tokens).where(isLive).orderBy(tokens.createdAt),
);

export const deleteToken = query((db, id: string) =>
  db.delete(tokens).where(eq(tokens.id, id)).returning({ id: tokens.id }),
);

export const deleteExpiredTokens = query((db) => db.delete(tokens).where(not(isLive)));
