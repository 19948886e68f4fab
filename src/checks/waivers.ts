import { createHash } from "node:crypto";
import type { Finding } from "../core/findings.ts";
import type { FindingWaiver } from "../core/policy/scanners.ts";

/** What a waiver calls the finding that this text identifies. The text cannot be read from it. */
export function fingerprintOf(identity: string): string {
  return `sha256:${createHash("sha256").update(identity).digest("hex").slice(0, 20)}`;
}

type Waiving = { waivers: FindingWaiver[] };

function latestWaiver({ waivers }: Waiving, finding: Finding): FindingWaiver | undefined {
  const named = waivers.filter(({ fingerprint }) => fingerprint === finding.fingerprint);
  return named.sort((a, b) => a.expires.localeCompare(b.expires)).at(-1);
}

/** A waiver holds through its last day, in UTC. */
const hasExpired = ({ expires }: FindingWaiver): boolean => expires < new Date().toISOString().slice(0, 10);

/** A waived finding stays in sight as a warning. */
export function applyWaiver(check: Waiving, finding: Finding): Finding {
  const waiver = latestWaiver(check, finding);
  if (!waiver || hasExpired(waiver)) return finding;
  return { ...finding, severity: "warning", message: `Waived until ${waiver.expires}: ${waiver.reason}` };
}

/** For the operator: which of these findings the policy no longer waives. */
export function adviseOnWaivers(check: Waiving, findings: Finding[]): string | undefined {
  const expired = new Set(
    findings.flatMap((finding) => latestWaiver(check, finding) ?? []).filter(hasExpired),
  );
  const lines = [...expired].map(
    ({ fingerprint, expires }) => `The waiver of ${fingerprint} expired on ${expires}.`,
  );
  return lines.join("\n") || undefined;
}
