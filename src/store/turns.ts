import { sql } from "drizzle-orm";
import { gateStates } from "../../db/schema.ts";
import { type Executor, json, statement, toJson } from "../../db/statement.ts";

const selectTurns = statement<{ projects: string }, { project: string; turn: number; ticket: string }>(
  () => sql`
    select p.id as project, nextval('engine.tickets') as ticket, greatest(0,
      (select turn from ${gateStates} where project_id = p.id and turn is not null order by turn desc limit 1),
      (select -priority - 1 from engine_jobs.job
        where name = 'gate-qa' and state < 'active' and not blocked and priority < 0
        order by priority desc limit 1)) as turn
    from jsonb_array_elements_text(${json("projects")}) p(id)`,
);

/** The last places that a project's submissions took, in the queue and in the order of all submissions. */
export interface Places {
  turn: number;
  ticket: number;
}

/**
 * Fair queueing. A project's rounds take consecutive turns, lower turns go first, and a project
 * with nothing queued joins at the turn that is being served. So projects alternate, whatever
 * their backlogs, and each keeps its own order. Transactions that overlap may give out the same turns,
 * which lets a burst have a few of each instead of one.
 */
export async function readPlaces(tx: Executor, projects: Set<string>): Promise<Map<string, Places>> {
  if (projects.size === 0) return new Map();
  const rows = await selectTurns(tx, { projects: toJson([...projects]) });
  return new Map(rows.map(({ project, turn, ticket }) => [project, { turn, ticket: Number(ticket) }]));
}

/** A job that has no turn was started once, and goes before all that were not. */
export const priorityOf = (turn: number | null): number => (turn === null ? 0 : -turn);
