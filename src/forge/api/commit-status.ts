import { z } from "zod";
import type { Summary } from "../summary.ts";
import type { ApiClient } from "./client.ts";

const STATES = {
  pending: "pending",
  waiting: "pending",
  passed: "success",
  failed: "failure",
  broken: "error",
  cancelled: "error",
};

const statusSchema = z.object({
  context: z.string(),
  state: z.string().optional(),
  /** Gitea's name for `state`. */
  status: z.string().optional(),
  description: z.string().nullish(),
  target_url: z.string().nullish(),
});
const statusesSchema = z
  .object({ statuses: z.array(statusSchema).nullish() })
  .transform((all) => all.statuses ?? []);

export async function putCommitStatus(
  client: ApiClient,
  commit: string,
  context: string,
  summary: Summary,
): Promise<void> {
  const wanted = {
    context,
    state: STATES[summary.state],
    description: summary.title,
    target_url: summary.url,
  };
  for await (const shown of client.list(`/commits/${commit}/status`, statusesSchema)) {
    if (shown.context !== context) continue;
    const same = (shown.state ?? shown.status) === wanted.state && shown.description === wanted.description;
    if (same && (shown.target_url || undefined) === wanted.target_url) return;
    break;
  }
  await client.call("POST", `/statuses/${commit}`, z.object({}), wanted);
}
