import { type Finding, isError, type Judgement } from "../core/findings.ts";
import { clip, plural } from "../core/text.ts";

const MAX_FINDINGS = 200;
const MAX_MESSAGE_CHARS = 8000;
/** Once a check's messages add up to this, the rest are cut shorter. */
const MAX_TOTAL_CHARS = 100_000;
const SHORT_CHARS = 500;
const MAX_CONCERN_CHARS = 1500;

export type Mask = (text: string) => string;

/** Makes a judgement fit to store: masked, bounded, and with an outcome that agrees with its findings. */
export function finishJudgement(
  { outcome, findings, concerns, advice, reproduce, reusedFrom, tokens }: Judgement,
  mask: Mask,
): Judgement {
  const errors = findings.filter(isError);
  if (outcome === "failed" && errors.length === 0) {
    errors.push({ rule: "check-failed", severity: "error", message: "The check failed without saying why." });
  }
  const all = [...errors, ...findings.filter((finding) => !isError(finding))];
  const short = (text: string) => clip(mask(text), SHORT_CHARS);

  let totalChars = 0;
  const kept = all.slice(0, MAX_FINDINGS).map((finding): Finding => {
    const message = clip(
      mask(finding.message),
      totalChars < MAX_TOTAL_CHARS ? MAX_MESSAGE_CHARS : SHORT_CHARS,
    );
    totalChars += message.length;
    return {
      ...finding,
      rule: short(finding.rule),
      message,
      test: finding.test && short(finding.test),
      path: finding.path && clip(mask(finding.path), 4096),
    };
  });
  if (all.length > kept.length) {
    const message = `Not shown: ${plural(all.length - kept.length, "more finding")}.`;
    kept.push({ rule: "more-findings", severity: "warning", message });
  }
  return {
    outcome: errors.length > 0 ? "failed" : "passed",
    findings: kept,
    concerns: concerns?.map(({ test, expected, happened }) => ({
      test: short(test),
      expected,
      happened: clip(mask(happened), MAX_CONCERN_CHARS),
    })),
    advice: advice && finishReason(advice, mask),
    reproduce: reproduce && mask(reproduce),
    reusedFrom,
    tokens,
  };
}

export const finishReason = (reason: string, mask: Mask): string => clip(mask(reason), MAX_MESSAGE_CHARS);
