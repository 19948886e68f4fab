import { createHash } from "node:crypto";
import type { Finding } from "../core/findings.ts";
import type { FindingWaiver } from "../core/policy/scanners.ts";

/** What a waiver calls the finding that this text identifies. The text cannot be read from it. */
export function fingerprintOf(identity: string): string {
  return `sha256:${createHash("sha256").update(identity).digest("hex").slice(0, 20)}`;
}

/** A waived finding stays in sight as a warning. A waiver holds through its last day, in UTC. */
export function applyWaiver({ waivers }: { waivers: FindingWaiver[] }, finding: Finding): Finding {
  const named = waivers.filter(({ fingerprint }) => fingerprint === finding.fingerprint);
  const waiver = named.sort((a, b) => a.expires.localeCompare(b.expires)).at(-1);
  if (!waiver) return finding;
  if (waiver.expires < new Date().toISOString().slice(0, 10)) {
    return { ...finding, message: `${finding.message} Its waiver expired on ${waiver.expires}.` };
  }
  return { ...finding, severity: "warning", message: `Waived until ${waiver.expires}: ${waiver.reason}` };
}
