import { z } from "zod";
import { type Finding, type Judgement, judge } from "../../core/findings.ts";
import type { Reply } from "./conversation.ts";
import { repositoryPathSchema } from "./files.ts";

export const VERDICT_TOOL = "submit_verdict";
export const CUT_OFF = "Your reply was cut off, so none of it was acted on. Send it again, shorter.";

const findingSchema = z.object({
  severity: z
    .enum(["error", "warning"])
    .describe("An error rejects the change. A warning is shown to a person."),
  message: z.string().trim().min(1).describe("What is wrong and how to fix it."),
  path: repositoryPathSchema.optional(),
  line: z.int().positive().optional().describe("A line of the file after the change."),
});

// Strict, so that objections filed under a made-up key cannot ride along with an approval.
export const verdictSchema = z.strictObject({
  summary: z.string().optional().describe("A sentence or two on what you checked."),
  findings: z.array(findingSchema).max(100),
  verdict: z.enum(["approved", "changes_requested"]),
});

/** The verdict that a reply holds, or else what to tell the model about it. */
export function readVerdict(
  { calls, text, cutOff, malformed }: Reply,
  unreadPages: number[],
): { judgement: Judgement; summary: string } | string {
  if (malformed)
    return "Your tool call could not be read. Send it again, with input that fits the tool's schema.";
  if (cutOff) return CUT_OFF;
  const call = calls.find(({ name }) => name === VERDICT_TOOL);
  if (!call) {
    const fault = text || calls.length > 0 ? "had no verdict" : "was empty";
    return `Your reply ${fault}. Only a call of ${VERDICT_TOOL} ends the review.`;
  }
  if (calls.length > 1) {
    return `${VERDICT_TOOL} must be the only call of its turn. Read the other results, then submit one verdict.`;
  }

  const parsed = verdictSchema.safeParse(call.input);
  if (!parsed.success) return `The verdict is not valid.\n${z.prettifyError(parsed.error)}`;
  const { verdict, summary, findings } = parsed.data;
  const judgement = judge(findings.map(toFinding));
  if (verdict === "changes_requested" && judgement.outcome === "passed") {
    return 'A rejection needs at least one finding of severity "error". Add it, or approve.';
  }
  if (verdict === "approved" && judgement.outcome === "failed") {
    return 'An approval with a finding of severity "error" contradicts itself. Request changes, or make it a warning.';
  }
  if (verdict === "approved" && unreadPages.length > 0) {
    return `An approval needs the whole diff. Call read_diff for the pages still unread: ${unreadPages.join(", ")}.`;
  }
  return { judgement, summary: summary ?? "" };
}

function toFinding({ severity, message, path, line }: z.infer<typeof findingSchema>): Finding {
  return { rule: "review", severity, message, ...(path ? { path, ...(line ? { line } : {}) } : {}) };
}
