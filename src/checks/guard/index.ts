import { type Finding, judge, type Judgement } from "../../core/findings.ts";
import { matchesAny } from "../../core/globs.ts";
import type { GuardCheck } from "../../core/policy/scanners.ts";
import { plural } from "../../core/text.ts";
import { entriesOf } from "../../git/change-entries.ts";
import { readPatches } from "../../git/change-patches.ts";
import type { ChangedFile } from "../../git/types.ts";
import { createPause } from "../pace.ts";
import type { CheckContext } from "../types.ts";
import { findManifestEdits } from "./manifests.ts";
import { type Edit, findNewMarkers, readEdit } from "./markers.ts";
import { canHoldMarkers, isSource, isTest, isTestName, SETTINGS } from "./paths.ts";

const VERBS = { added: "adds", modified: "edits", deleted: "deletes", renamed: "moves" };

/** Rejects edits to denied paths, and shows the person each edit that could weaken the other checks. */
export async function runGuardCheck(check: GuardCheck, context: CheckContext): Promise<Judgement> {
  const entries = await entriesOf(context.change, context.signal);
  const isDenied = matchesAny(check.deny);
  const pause = createPause(context.signal);
  const denied: Finding[] = [];
  const warnings: Finding[] = [];
  for (const { file } of entries) {
    const verb = VERBS[file.status];
    const sides = file.oldPath === undefined ? [file.path] : [file.oldPath, file.path];
    const path = sides.find(isDenied);
    if (path !== undefined) {
      const message = `The change ${verb} this file, which the policy's \`deny\` list protects. Undo that.`;
      denied.push({ rule: "denied-path", severity: "error", message, path });
    }
    const settings = SETTINGS.find(({ matches }) => sides.some(matches));
    if (settings) warnings.push(warn(settings.rule, file.path, `The change ${verb} ${settings.what}.`));
    if (file.status === "deleted" && isTest(file.path)) {
      warnings.push(warn("test-deleted", file.path, "The change deletes this test file."));
    } else if (stopsBeingTest(file)) {
      warnings.push(
        warn("test-deleted", file.path, `${file.oldPath} may no longer run as a test under this name.`),
      );
    }
    await pause();
  }
  const inManifests = await findManifestEdits(entries, context);
  return judge([...denied, ...inManifests, ...warnings, ...(await findInLines(context, pause))]);
}

function warn(rule: string, path: string, message: string): Finding {
  return { rule, severity: "warning", message, path };
}

function stopsBeingTest({ path, oldPath }: ChangedFile): boolean {
  if (oldPath === undefined || !isTest(oldPath)) return false;
  return !isTest(path) || (isTestName(oldPath) && !isTestName(path));
}

async function findInLines(
  { change, signal, mask }: CheckContext,
  pause: () => Promise<void>,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const edits: Edit[] = [];
  for await (const { file, text } of readPatches(change, {
    signal,
    wanted: ({ path }) => canHoldMarkers(path),
  })) {
    if (file.status !== "deleted" && isSource(file.path) && text.endsWith("\nBinary files differ\n")) {
      findings.push(
        warn("unreadable-source", file.path, "This source file is binary, so its lines cannot be shown."),
      );
    }
    const edit = await readEdit(file.path, text, pause);
    edits.push(edit);
    if (edit.testsLost > 0 && !(file.status === "deleted" && isTest(file.path))) {
      findings.push(
        warn(
          "test-deleted",
          file.path,
          `The change removes ${plural(edit.testsLost, "test")} from this file.`,
        ),
      );
    }
    await pause();
  }
  return [...findings, ...findNewMarkers(edits, mask)];
}
