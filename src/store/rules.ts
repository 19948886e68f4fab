import { createHash } from "node:crypto";
import { eq, sql } from "drizzle-orm";
import { LRUCache } from "lru-cache";
import { NOW, query } from "../../db/query.ts";
import { checkRuns, landingQueues, projects, rules, runReports, tokens } from "../../db/schema.ts";
import type { Database } from "../../db/connect.ts";
import { build, type Connection, type Executor, param, statement, toJson } from "../../db/statement.ts";
import { GatefleetError } from "../core/errors.ts";
import type { Policy } from "../core/policy/policy.ts";
import { readStoredPolicy } from "../core/policy/stored.ts";
import type { Rules } from "../core/task.ts";
import type { Store } from "./store.ts";

export interface Project {
  id: string;
  rules: Rules;
}

const selectRules = statement<{ id: string }, typeof rules.$inferSelect>(() =>
  build
    .select()
    .from(rules)
    .where(eq(rules.id, param("id"))),
);

/** Rules never change, so a process reads each once. */
export class RulesCache {
  readonly #db: Executor;
  readonly #known = new LRUCache<string, Rules>({ max: 5000 });

  constructor(db: Executor) {
    this.#db = db;
  }

  /** Inside a transaction, pass it as `db`: a second connection may not be free. */
  async get(id: string, db = this.#db): Promise<Rules> {
    const known = this.#known.get(id);
    if (known) return known;
    const [row] = await selectRules(db, { id });
    if (!row)
      throw new GatefleetError("invalid", `The stored policy ${id} is missing. Set the project again.`);
    const found = { id, repo: row.repo, ...readStoredPolicy(row.policy) };
    this.#known.set(id, found);
    return found;
  }

  /** False for rules that have not been read yet. */
  isUnreadable(id: string): boolean {
    return this.#known.get(id)?.unreadable !== undefined;
  }
}

export function makeRules(repo: string | null, policy: Policy): Rules {
  // The schema puts the keys in one order, so equal policies hash alike.
  const hash = createHash("sha256").update(JSON.stringify([repo, policy]));
  return { id: hash.digest("base64url").slice(0, 22), repo, policy };
}

export interface ProjectWrite extends Project {
  /** False for `run`, which never turns a registered project into one that is not. */
  registered: boolean;
  /** Writes nothing if the project has other rules than these by now. Null stands for no project. */
  replacing?: string | null;
}

const upsertProject = query(async (db, { id, registered, replacing, ...project }: ProjectWrite) => {
  const { id: rulesId, repo, policy } = project.rules;
  await db
    .insert(rules)
    .values({ id: rulesId, repo, policy: sql`${toJson(policy)}` })
    .onConflictDoNothing();
  return db
    .insert(projects)
    .values({ id, rulesId, registered })
    .onConflictDoUpdate({
      target: projects.id,
      set: { rulesId, updatedAt: NOW, ...(registered && { registered }) },
      setWhere: replacing === undefined ? undefined : sql`${projects.rulesId} = ${replacing}`,
    })
    .returning({ isNew: sql<boolean>`xmax = 0` });
});

/** Deletes the rows of a project that are written under no task's lock. */
export const deleteLooseRows = query(async (db, projectId: string) => {
  for (const table of [landingQueues, checkRuns, runReports, tokens])
    await db.delete(table).where(eq(table.projectId, projectId));
});

/** False if `replacing` no longer holds. */
export function saveProject(db: Database, project: ProjectWrite): Promise<boolean> {
  return db.transaction(async (tx) => {
    const [saved] = await upsertProject(tx, project);
    // A token or a log may have been written just as an earlier project of this name was removed.
    if (saved?.isNew) await deleteLooseRows(tx, project.id);
    return saved !== undefined;
  });
}

const selectProjects = query((db, id?: string) =>
  db
    .select()
    .from(projects)
    .where(id === undefined ? eq(projects.registered, true) : eq(projects.id, id))
    .orderBy(projects.id),
);

type StoredProject = Project & Pick<typeof projects.$inferSelect, "registered" | "updatedAt">;

/** All registered projects, or the one with this id, registered or not. */
export async function listProjects(store: Store, only?: string): Promise<StoredProject[]> {
  const rows = await selectProjects(store.db, only);
  return Promise.all(
    rows.map(async ({ rulesId, ...row }) => ({ ...row, rules: await store.rules.get(rulesId) })),
  );
}

export async function hasProject(db: Connection, id: string): Promise<boolean> {
  return (await selectProjects(db, id)).length > 0;
}

export function unknownProject(id: string): GatefleetError {
  return new GatefleetError(
    "not_found",
    `There is no project "${id}". Register it with \`gatefleet project set\`.`,
  );
}
