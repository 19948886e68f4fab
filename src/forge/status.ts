import { createHash } from "node:crypto";
import { z } from "zod";
import { isError } from "../core/findings.ts";
import type { ForgeClient } from "./client.ts";
import { plainText, type Report } from "./report.ts";

/** GitHub takes this many in one request. Further requests append, so a retry would repeat them. */
const MAX_ANNOTATIONS = 50;

const STATES = {
  pending: "pending",
  passed: "success",
  failed: "failure",
  broken: "error",
  cancelled: "error",
};
// Never `neutral` or `skipped`: both satisfy a required check.
const CONCLUSIONS = { passed: "success", failed: "failure", broken: "failure", cancelled: "cancelled" };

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

const runSchema = z.object({
  id: z.number(),
  status: z.string(),
  external_id: z.string().nullish(),
  app: z.object({ slug: z.string().optional() }).nullish(),
});
const runsSchema = z.object({ check_runs: z.array(runSchema) }).transform((all) => all.check_runs);

/** Shows a report on a commit under one name, unless it is there already. Only an App can write a check run. */
export function putStatus(client: ForgeClient, commit: string, name: string, report: Report): Promise<void> {
  return (client.forge.app ? putCheckRun : putCommitStatus)(client, commit, name, report);
}

async function putCommitStatus(client: ForgeClient, commit: string, context: string, report: Report) {
  const wanted = { context, state: STATES[report.state], description: report.title, target_url: report.url };
  for await (const shown of client.list(`/commits/${commit}/status`, statusesSchema)) {
    if (shown.context !== context) continue;
    const same = (shown.state ?? shown.status) === wanted.state && shown.description === wanted.description;
    if (same && (shown.target_url || undefined) === wanted.target_url) return;
    break;
  }
  await client.call("POST", `/statuses/${commit}`, z.object({}), wanted);
}

async function putCheckRun(client: ForgeClient, commit: string, name: string, report: Report) {
  const { state, title, markdown, findings, url } = report;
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
    ...(state === "pending"
      ? { status: "in_progress", output: { title, summary: markdown } }
      : {
          status: "completed",
          conclusion: CONCLUSIONS[state],
          output: { title, summary: markdown, annotations },
        }),
  };
  const wanted = {
    ...content,
    external_id: createHash("sha256").update(JSON.stringify(content)).digest("hex"),
  };

  const login = await client.login();
  let latest: z.infer<typeof runSchema> | undefined;
  for await (const run of client.list(`/commits/${commit}/check-runs`, runsSchema, { check_name: name })) {
    if (`${run.app?.slug}[bot]` === login && run.id > (latest?.id ?? 0)) latest = run;
  }
  if (latest?.external_id === wanted.external_id) return;
  // A completed run keeps its annotations, so a new one of the same name takes its place.
  if (latest && latest.status !== "completed")
    await client.call("PATCH", `/check-runs/${latest.id}`, z.object({}), wanted);
  else await client.call("POST", "/check-runs", z.object({}), { ...wanted, head_sha: commit });
}
