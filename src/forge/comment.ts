import { z } from "zod";
import type { ForgeClient } from "./client.ts";
import type { Report } from "./report.ts";

const commentsSchema = z.array(
  z.object({ id: z.number(), body: z.string().nullish(), user: z.object({ login: z.string() }).nullish() }),
);

/** Keeps the project's one comment on a pull request up to date. */
export async function putComment(
  client: ForgeClient,
  number: number,
  projectId: string,
  report: Report,
): Promise<void> {
  const marker = `<!-- gatefleet ${projectId} -->\n`;
  const body = marker + report.markdown;
  const login = await client.login();
  for await (const comment of client.list(`/issues/${number}/comments`, commentsSchema)) {
    // Anyone can paste the marker. A comment that was edited in a browser has CRLF.
    const shown = comment.body?.replaceAll("\r\n", "\n");
    if (comment.user?.login !== login || !shown?.startsWith(marker)) continue;
    if (shown !== body) await client.call("PATCH", `/issues/comments/${comment.id}`, z.object({}), { body });
    return;
  }
  // Only a new comment sends mail, so it waits until there is something to read.
  if (report.state === "pending" || report.state === "cancelled") return;
  await client.call("POST", `/issues/${number}/comments`, z.object({}), { body });
}
