import { sql } from "drizzle-orm";
import { tokens } from "../../db/schema.ts";
import { asJson, type Executor, json, param, statement, toJson } from "../../db/statement.ts";

export type Token = Omit<typeof tokens.$inferSelect, "hash">;
export type NewToken = Omit<Token, "createdAt" | "expiresAt"> & { hash: string; seconds: number | null };

const asToken = sql`${asJson(tokens)}::jsonb - 'hash'`;
const live = sql`coalesce(expires_at > now(), true)`;

/** A session ends no later than the token that opened it. */
export const insertToken = statement<NewToken, { token: Token }>(
  () => sql`
    insert into ${tokens} (id, hash, kind, role, project_id, name, parent_id, expires_at)
    values (${param("id")}, ${param("hash")}, ${param("kind")}, ${param("role")}, ${param("projectId")},
      ${param("name")}, ${param("parentId")}, least(now() + make_interval(secs => ${param("seconds")}),
        (select expires_at from ${tokens} where id = ${param("parentId")})))
    returning ${asToken} as token`,
);

const selectByHash = statement<{ hashes: string }, { token: Token | null }>(
  () => sql`
    select (select ${asToken} from ${tokens} where hash = given.hash and ${live}) as token
    from jsonb_array_elements_text(${json("hashes")}) given(hash)`,
);

/** One answer for each hash, in order. A busy client's requests share one look-up. */
export async function readTokens(db: Executor, hashes: string[]): Promise<(Token | null)[]> {
  const distinct = [...new Set(hashes)];
  const rows = await selectByHash(db, { hashes: toJson(distinct) });
  const found = new Map(distinct.map((hash, index) => [hash, rows[index]?.token]));
  return hashes.map((hash) => found.get(hash) ?? null);
}

export const selectTokens = statement<object, { token: Token }>(
  () => sql`select ${asToken} as token from ${tokens} where ${live} order by created_at`,
);

export const deleteToken = statement<{ id: string }, { id: string }>(
  () => sql`delete from ${tokens} where id = ${param("id")} returning id`,
);

export const deleteExpiredTokens = statement(() => sql`delete from ${tokens} where not ${live}`);
