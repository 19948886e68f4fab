import { createHash } from "node:crypto";
import { z } from "zod";
import { isError } from "../../core/findings.ts";
import type { ApiClient } from "../api/client.ts";
import { plainText, type Summary } from "../summary.ts";
import { botLoginOf } from "./app.ts";

/** GitHub takes this many in one request. Further requests append, so a retry would repeat them. */
const MAX_ANNOTATIONS = 50;

// Never `neutral` or `skipped`: both satisfy a required check.
const CONCLUSIONS = { passed: "success", failed: "failure", broken: "failure", cancelled: "cancelled" };

const runSchema = z.object({
  id: z.number(),
  status: z.string(),
  external_id: z.string().nullish(),
  app: z.object({ slug: z.string().optional() }).nullish(),
});
const runsSchema = z.object({ check_runs: z.array(runSchema) }).transform((all) => all.check_runs);

export async function putCheckRun(
  client: ApiClient,
  commit: string,
  name: string,
  summary: Summary,
): Promise<void> {
  const { state, title, markdown, findings, url } = summary;
  const annotations = findings
    .filter(({ path }) => path)
    .slice(0, MAX_ANNOTATIONS)
    .map((finding) => ({
      path: finding.path,
      start_line: finding.line ?? 1,
      end_line: finding.line ?? 1,
      annotation_level: isError(finding) ? "failure" : "warning",
      title: plainText(`${finding.check}: ${finding.rule}`.slice(0, 200)),
      message: plainText(finding.message).trim() || finding.severity,
    }));
  const content = {
    name,
    details_url: url,
    ...(state === "pending" || state === "waiting"
      ? { status: "in_progress", output: { title, summary: markdown } }
      : {
          status: "completed",
          conclusion: CONCLUSIONS[state],
          output: { title, summary: markdown, annotations },
        }),
  };
  // The hash lets a later call see that the run already shows this content.
  const wanted = {
    ...content,
    external_id: createHash("sha256").update(JSON.stringify(content)).digest("hex"),
  };

  const login = await client.login();
  let latest: z.infer<typeof runSchema> | undefined;
  for await (const run of client.list(`/commits/${commit}/check-runs`, runsSchema, { check_name: name })) {
    if (botLoginOf(run.app?.slug ?? "") === login && run.id > (latest?.id ?? 0)) latest = run;
  }
  if (latest?.external_id === wanted.external_id) return;
  // A completed run keeps its annotations, so a new one of the same name takes its place.
  if (latest && latest.status !== "completed")
    await client.call("PATCH", `/check-runs/${latest.id}`, z.object({}), wanted);
  else await client.call("POST", "/check-runs", z.object({}), { ...wanted, head_sha: commit });
}
