import { z } from "zod";
import type { ApiClient } from "./client.ts";
import type { Summary } from "../summary.ts";

const commentsSchema = z.array(
  z.object({ id: z.number(), body: z.string().nullish(), user: z.object({ login: z.string() }).nullish() }),
);

/** Keeps the project's one comment on a pull request up to date. */
export async function putComment(
  client: ApiClient,
  number: number,
  projectId: string,
  summary: Summary,
): Promise<void> {
  const marker = `<!-- gatefleet ${projectId} -->\n`;
  const body = marker + summary.markdown;
  const login = await client.login();
  for await (const comment of client.list(`/issues/${number}/comments`, commentsSchema)) {
    // A comment that was edited in a browser has CRLF.
    const shown = comment.body?.replaceAll("\r\n", "\n");
    // Anyone can paste the marker, so the author must be us too.
    if (comment.user?.login !== login || !shown?.startsWith(marker)) continue;
    if (shown !== body) await client.call("PATCH", `/issues/comments/${comment.id}`, z.object({}), { body });
    return;
  }
  // The forge sends mail for a new comment but not for an edit, so the comment is created with the first result.
  if (summary.state === "pending" || summary.state === "cancelled") return;
  await client.call("POST", `/issues/${number}/comments`, z.object({}), { body });
}
