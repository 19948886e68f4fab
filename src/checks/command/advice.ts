import type { Finding } from "../../core/findings.ts";
import type { CommandCheck } from "../../core/policy/command.ts";
import { adviseOnSandbox } from "../../core/sandbox-advice.ts";
import type { CommandRun } from "./findings.ts";

/** For the operator: what the policy could grant, if a failed run looks as if it lacked something. */
export function adviseOnRun(
  check: CommandCheck,
  { result, tree }: CommandRun,
  findings: Finding[],
): string | undefined {
  // A runner that writes a report may give a test's error only there.
  const text = [result.output, ...findings.map(({ message }) => message)].join("\n");
  const advice = [
    result.sandboxed && adviseOnSandbox(check, text, tree),
    result.ending.kind === "timed-out" && "If the check needs longer, raise its `timeoutSeconds`.",
  ];
  return advice.filter(Boolean).join("\n") || undefined;
}
