import { type Finding, isError, judge, type Judgement } from "../../core/findings.ts";
import type { SecretsCheck } from "../../core/policy/scanners.ts";
import { shortCommit } from "../../core/text.ts";
import { maskOf } from "../mask.ts";
import { createPause } from "../pace.ts";
import type { CheckContext } from "../types.ts";
import { adviseOnWaivers, applyWaiver, fingerprintOf } from "../waivers.ts";
import { isDoubtful, type Leak } from "./leaks.ts";
import { scanChange } from "./scan-change.ts";

export async function runSecretsCheck(check: SecretsCheck, context: CheckContext): Promise<Judgement> {
  const { leaks, parts } = await scanChange(context.change, context.signal);
  // A file's name can hold a secret too.
  const mask = maskOf(parts);
  const pause = createPause(context.signal);
  const findings: Finding[] = [];
  for (const leak of leaks) {
    findings.push(applyWaiver(check, toFinding(check, leak, mask)));
    await pause();
  }
  findings.sort((a, b) => Number(isError(b)) - Number(isError(a)));
  return { ...judge(findings), advice: adviseOnWaivers(check, findings) };
}

function toFinding(check: SecretsCheck, leak: Leak, mask: (text: string) => string): Finding {
  const { rule, path, line, place } = leak;
  const doubtful = isDoubtful(leak);
  const excused = place === "history" && check.history === "warn";
  return {
    rule,
    severity: doubtful || excused ? "warning" : "error",
    message: describe(leak, doubtful),
    ...(path !== undefined && { path: mask(path), line }),
    fingerprint: fingerprintOf(leak.value),
  };
}

function describe({ rule, place, commit: id }: Leak, doubtful: boolean): string {
  const secret = `${doubtful ? "what may be a secret" : "a secret"} (${rule})`;
  const commit = shortCommit(id);
  const rotate = doubtful ? "If it is real, rotate it" : "Rotate it";
  switch (place) {
    case "head":
      return `This line holds ${secret}. ${rotate}, read it from the environment with no fallback, and rewrite commit ${commit}: deleting it in a new commit leaves it in the history.`;
    case "history":
      return `Commit ${commit} added ${secret} here. A later commit removed it, but it is still in the history. ${rotate}, and rewrite the commit, for example by squashing the change.`;
    case "message":
      return `The message of commit ${commit} holds ${secret}. ${rotate}, and rewrite the commit.`;
    case "name":
      return `Commit ${commit} adds a file whose name holds ${secret}. ${rotate}, and rewrite the commit.`;
  }
}
