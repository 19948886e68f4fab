import { z } from "zod";
import type { PullRequest } from "../forge.ts";
import type { ApiClient } from "./client.ts";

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
    // A deleted fork has no repository. With Gitea's AGit flow, any reader can open a pull request
    // whose head is a ref in the repository itself, but no branch.
    branch: head.repo?.id === base.repo.id && !head.ref.startsWith("refs/") ? head.ref : null,
    target: base.ref,
    defaultBranch: base.repo.default_branch,
  }));

// Gitea lists a pull request that it cannot load as null.
const pageSchema = z
  .array(pullRequestSchema.nullable())
  .transform((page) => page.filter((pull) => pull !== null));

export function readPullRequest(client: ApiClient, number: number): Promise<PullRequest> {
  return client.call("GET", `/pulls/${number}`, pullRequestSchema);
}

export function listPullRequests(
  client: ApiClient,
  query: Record<string, string>,
): AsyncIterable<PullRequest> {
  return client.list("/pulls", pageSchema, query);
}

export async function setState(client: ApiClient, number: number, state: "open" | "closed"): Promise<void> {
  await client.call("PATCH", `/pulls/${number}`, z.object({}), { state });
}
