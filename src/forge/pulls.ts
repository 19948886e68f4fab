import { z } from "zod";
import type { ForgeClient } from "./client.ts";

const repositorySchema = z.object({ id: z.number(), default_branch: z.string() });

const pullRequestSchema = z
  .object({
    number: z.int().positive(),
    state: z.enum(["open", "closed"]),
    merged_at: z.string().nullish(),
    updated_at: z.string(),
    title: z.string(),
    body: z.string().nullish(),
    head: z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullish() }),
    base: z.object({ ref: z.string(), repo: repositorySchema }),
  })
  .transform(({ number, state, merged_at, updated_at, title, body, head, base }) => ({
    number,
    state: merged_at ? ("merged" as const) : state,
    updatedAtMs: Date.parse(updated_at),
    description: `${title}\n\n${body ?? ""}`.trim(),
    head: head.sha,
    // Null unless the head is a branch of the repository itself, which only its writers can push.
    // A deleted fork has no repository. Gitea lets any reader open one with no branch (AGit).
    branch: head.repo?.id === base.repo.id && !head.ref.startsWith("refs/") ? head.ref : null,
    target: base.ref,
    defaultBranch: base.repo.default_branch,
  }));
export type PullRequest = z.infer<typeof pullRequestSchema>;

// Gitea lists a pull request that it cannot load as null.
const pageSchema = z
  .array(pullRequestSchema.nullable())
  .transform((page) => page.filter((pull) => pull !== null));

export const taskIdOf = (number: number): string => `pr-${number}`;

/** Undefined for an id that is no pull request's. */
export function numberOf(taskId: string): number | undefined {
  return /^pr-[1-9]\d{0,14}$/.test(taskId) ? Number(taskId.slice("pr-".length)) : undefined;
}

export function readPullRequest(client: ForgeClient, number: number): Promise<PullRequest> {
  return client.call("GET", `/pulls/${number}`, pullRequestSchema);
}

/** The latest to change come first. */
export function listPullRequests(client: ForgeClient, state: "open" | "closed"): AsyncGenerator<PullRequest> {
  const order: Record<string, string> =
    client.forge.type === "github" ? { sort: "updated", direction: "desc" } : { sort: "recentupdate" };
  return client.list("/pulls", pageSchema, { state, ...order });
}
