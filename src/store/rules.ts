import { createHash } from "node:crypto";
import { eq, sql } from "drizzle-orm";
import { LRUCache } from "lru-cache";
import { projects, rules } from "../../db/schema.ts";
import { build, type Executor, json, param, statement, toJson } from "../../db/statement.ts";
import { GatefleetError } from "../core/errors.ts";
import { parseInput } from "../core/names.ts";
import { type Policy, policySchema } from "../core/policy/policy.ts";
import type { Rules } from "../core/task.ts";

export interface Project {
  id: string;
  rules: Rules;
}

const selectRules = statement<{ id: string }, { repo: string | null; policy: unknown }>(() =>
  build
    .select()
    .from(rules)
    .where(eq(rules.id, param("id"))),
);

/** Rules never change, so a process reads each once. */
export class RulesCache {
  readonly #known = new LRUCache<string, Rules>({ max: 5000 });

  async get(db: Executor, id: string): Promise<Rules> {
    const known = this.#known.get(id);
    if (known) return known;
    const [row] = await selectRules(db, { id });
    if (!row)
      throw new GatefleetError("invalid", `The stored policy ${id} is missing. Set the project again.`);
    const found = { id, repo: row.repo, policy: parseInput(policySchema, row.policy) };
    this.#known.set(id, found);
    return found;
  }
}

export function makeRules(repo: string | null, policy: Policy): Rules {
  // The schema puts the keys in one order, so equal policies hash alike.
  const hash = createHash("sha256").update(JSON.stringify([repo, policy]));
  return { id: hash.digest("base64url").slice(0, 22), repo, policy };
}

const upsertProject = statement<{ id: string; rulesId: string; repo: string | null; policy: string }>(
  () => sql`
    with stored as (${build
      .insert(rules)
      .values({ id: param("rulesId"), repo: param("repo"), policy: json("policy") })
      .onConflictDoNothing()
      .getSQL()})
    ${build
      .insert(projects)
      .values({ id: param("id"), rulesId: param("rulesId") })
      .onConflictDoUpdate({
        target: projects.id,
        set: { rulesId: sql`excluded.rules_id`, updatedAt: sql`now()` },
      })
      .getSQL()}`,
);

export async function saveProject(
  db: Executor,
  { id, rules: { id: rulesId, repo, policy } }: Project,
): Promise<void> {
  await upsertProject(db, { id, rulesId, repo, policy: toJson(policy) });
}

const selectProjects = statement<object, { id: string; rules_id: string }>(() =>
  build.select().from(projects).orderBy(projects.id),
);

export async function listProjects(db: Executor, cache: RulesCache): Promise<Project[]> {
  const rows = await selectProjects(db, {});
  return Promise.all(rows.map(async ({ id, rules_id }) => ({ id, rules: await cache.get(db, rules_id) })));
}

const selectForSubmit = statement<{ ids: string }, { ticket: string; rulesIds: (string | null)[] }>(
  () => sql`
    select nextval('engine.tickets') as ticket, array(
      select (select rules_id from ${projects} where id = p.id)
      from jsonb_array_elements_text(${json("ids")}) p(id)) as "rulesIds"`,
);

/** A batch draws one ticket and shares it, in fractions. */
export const TICKET_STEP = 1 / 1024;

/** Each project's current rules, and a place in the order of submissions. */
export async function readForSubmit(db: Executor, cache: RulesCache, ids: string[]) {
  const [row] = await selectForSubmit(db, { ids: toJson(ids) });
  // Read once here, not by each submission. Rules that cannot be read fail their own project's alone.
  await Promise.allSettled([...new Set(row?.rulesIds)].map(async (id) => id && cache.get(db, id)));
  return ids.map((_, index) => ({
    rulesId: row?.rulesIds[index],
    ticket: Number(row?.ticket) + index * TICKET_STEP,
  }));
}

export function unknownProject(id: string): GatefleetError {
  return new GatefleetError(
    "not_found",
    `There is no project "${id}". Register it with \`gatefleet project set\`.`,
  );
}

const selectProject = statement<{ id: string }, unknown>(
  () => sql`select from ${projects} where id = ${param("id")}`,
);

export async function hasProject(db: Executor, id: string): Promise<boolean> {
  return (await selectProject(db, { id })).length > 0;
}
