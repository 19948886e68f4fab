import { z } from "zod";
import { branchNameOf } from "../../core/names.ts";
import { type EventKind, pullRequestEvent } from "../api/webhook.ts";

const commitSchema = z.string().regex(/^[0-9a-f]{40}$/, "must be a commit");
const senderSchema = z.object({ login: z.string().regex(/^[^\p{C}]{1,200}$/u, "must be a login") });

const mergeGroupSchema = z
  .object({
    action: z.string(),
    merge_group: z.object({ head_sha: commitSchema, base_ref: z.string().regex(/^[^\p{C}]{1,300}$/u) }),
  })
  .transform(({ action, merge_group: group }) => ({
    type: "merge_group" as const,
    head: group.head_sha,
    base: branchNameOf(group.base_ref),
    isDestroyed: action === "destroyed",
  }));

const checkRunSchema = z
  .object({ check_run: z.object({ head_sha: commitSchema, name: z.string() }), sender: senderSchema })
  .transform(({ check_run: run, sender }) => ({
    type: "rerun" as const,
    head: run.head_sha,
    name: run.name,
    login: sender.login,
  }));

const checkSuiteSchema = z
  .object({ check_suite: z.object({ head_sha: commitSchema }), sender: senderSchema })
  .transform(({ check_suite: suite, sender }) => ({
    type: "rerun" as const,
    head: suite.head_sha,
    login: sender.login,
  }));

export const EVENTS = new Map<string, EventKind>([
  // `edited` includes a change of the target branch.
  ["pull_request", pullRequestEvent("opened", "reopened", "closed", "edited", "synchronize")],
  ["pull_request_review", pullRequestEvent("submitted")],
  ["merge_group", { actions: ["checks_requested", "destroyed"], schema: mergeGroupSchema }],
  ["check_run", { actions: ["rerequested"], schema: checkRunSchema }],
  ["check_suite", { actions: ["rerequested"], schema: checkSuiteSchema }],
]);
