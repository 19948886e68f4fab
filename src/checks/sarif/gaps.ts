import { Fault } from "../../core/errors.ts";
import { type Finding, isError } from "../../core/findings.ts";
import type { SarifCheck } from "../../core/policy/scanners.ts";
import { plural } from "../../core/text.ts";
import { adviseOnWaivers, applyWaiver, fingerprintOf } from "../waivers.ts";
import type { Notice } from "./notices.ts";
import type { ScannedTree } from "./settings.ts";

/**
 * Warns once of each file that was not wholly scanned, since an old one must not block every change.
 * `doubt` is set if the change touches such a file and the policy does not waive it, because then it cannot pass.
 */
export async function describeGaps(
  check: SarifCheck,
  notices: Notice[],
  { changed }: ScannedTree,
  pause: () => Promise<void>,
): Promise<{ warnings: Finding[]; doubt?: Fault }> {
  const reasons = new Map<string, string>();
  const general = new Set<string>();
  const everyPath = [...changed.keys()];
  // A line break in a name makes the name look shorter in a scanner's text.
  const misleading = everyPath.filter((path) => path.includes("\n"));
  for (const { paths, message } of notices) {
    const mentioned = (paths.length > 0 ? misleading : everyPath).filter((path) => mentions(message, path));
    const files = [...paths, ...mentioned];
    if (files.length === 0) general.add(message);
    for (const path of files) if (!reasons.has(path)) reasons.set(path, message);
    await pause();
  }

  const gaps = [...reasons].map(([scanned, reason]) => {
    const path = changed.get(scanned) ?? scanned;
    return applyWaiver(check, {
      rule: "not-scanned",
      severity: changed.has(scanned) ? "error" : "warning",
      message: `The scanner failed on ${path}: ${reason}`,
      path,
      fingerprint: fingerprintOf(`not-scanned\0${path}`),
    });
  });
  const [first, ...others] = gaps.filter(isError);
  const more = others.length > 0 ? ` (and ${plural(others.length, "more such file")})` : "";
  const doubt =
    first &&
    new Fault(
      `${first.message}\nThe change touches this file${more}, so it cannot pass. To do without the file's scan, waive ${first.fingerprint} in the policy.`,
      { advice: adviseOnWaivers(check, gaps) },
    );
  const warnings = [...general].map((message): Finding => ({
    rule: "scanner-warning",
    severity: "warning",
    message,
  }));
  return { warnings: [...gaps.map((gap): Finding => ({ ...gap, severity: "warning" })), ...warnings], doubt };
}

/** Whether a text holds this path, and not only a longer name that contains it. */
function mentions(text: string, path: string): boolean {
  for (let at = text.indexOf(path); at !== -1; at = text.indexOf(path, at + 1)) {
    const before = text.slice(Math.max(0, at - 3), at);
    const after = text.slice(at + path.length, at + path.length + 2);
    if (/(?:^|[^\w./-])(?:\.\/)?$/.test(before) && !/^\.?[\w/-]/.test(after)) return true;
  }
  return false;
}
