import { z } from "zod";
import type { ApiClient } from "./client.ts";

const reviewsSchema = z.array(
  z.object({
    /** Null for an account that was deleted, and on Gitea for a request to a team. */
    user: z.object({ login: z.string() }).nullish(),
    state: z.string(),
    commit_id: z.string().nullish(),
    /** Gitea keeps the state of a dismissed review. GitHub changes it. */
    dismissed: z.boolean().optional(),
  }),
);

/** The states that replace a reviewer's earlier one, on GitHub and on Gitea. A comment does not. */
const DECISIONS = new Set(["APPROVED", "CHANGES_REQUESTED", "REQUEST_CHANGES", "DISMISSED"]);

export async function listApprovers(client: ApiClient, number: number, commit: string): Promise<string[]> {
  const approves = new Map<string, boolean>();
  // Both forges list the oldest review first.
  for await (const { user, state, commit_id, dismissed } of client.list(
    `/pulls/${number}/reviews`,
    reviewsSchema,
  )) {
    if (user && DECISIONS.has(state))
      approves.set(user.login, state === "APPROVED" && commit_id === commit && !dismissed);
  }
  return [...approves].flatMap(([login, approved]) => (approved ? login : []));
}
