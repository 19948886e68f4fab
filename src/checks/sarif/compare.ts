import { createHash } from "node:crypto";
import type { DiffEntry } from "../../git/change-entries.ts";
import { readObjects } from "../../git/change-objects.ts";
import { createPause } from "../pace.ts";
import type { CheckContext } from "../types.ts";
import { fingerprintOf } from "../waivers.ts";
import type { Alert } from "./report.ts";

/** An alert, in terms that stay the same when lines shift and files are renamed. */
interface Sighting {
  alert: Alert;
  /** Its file's path at the head. */
  file: string;
  /** Its version of the file, if the change touches that file. */
  blob: string | undefined;
  /** Digests of what it says, of its line, and of the lines on either side. */
  claim: string;
  code: string;
  neighbours: string;
}

export interface NewAlert extends Alert {
  /** It stays the same while the rule, the file and the line's code do. */
  fingerprint: string;
}

/** From the surest match to the loosest. An alert on the base excuses one alert on the head, never two. */
const KEYS: ((sighting: Sighting) => unknown[] | false)[] = [
  ({ claim, file, code, neighbours }) => [claim, file, code, neighbours],
  ({ claim, file, code }) => [claim, file, code],
  ({ claim, file, alert }) => alert.aboutWholeFile && [claim, file],
  // The line moved to another file.
  ({ claim, code, blob, alert }) =>
    blob !== undefined && code !== "" && !alert.aboutWholeFile && [claim, code],
];

/** The head's alerts that the base does not have. */
export async function findIntroduced(
  alerts: { base: Alert[]; head: Alert[] },
  entries: DiffEntry[],
  context: CheckContext,
): Promise<NewAlert[]> {
  if (alerts.head.length === 0) return [];
  const pause = createPause(context.signal);
  const atBase = new Map(
    entries.map(({ file, oldBlobs }) => [file.oldPath ?? file.path, { file: file.path, blob: oldBlobs[0] }]),
  );
  const atHead = new Map(
    entries.map(({ file, blob }) => [file.path, { file: file.path, blob: blob ?? undefined }]),
  );
  let before = await toSightings(alerts.base, atBase, pause);
  let after = await toSightings(alerts.head, atHead, pause);
  await readLines([...before, ...after], context, pause);

  for (const keyOf of KEYS) {
    const waiting = new Map<string, Sighting[]>();
    for (const sighting of before) {
      const key = keyOf(sighting);
      if (key) waiting.getOrInsert(key.join("\0"), []).push(sighting);
      await pause();
    }
    const paired = new Set<Sighting>();
    for (const sighting of after) {
      const key = keyOf(sighting);
      const partner = key && waiting.get(key.join("\0"))?.pop();
      if (partner) paired.add(partner).add(sighting);
      await pause();
    }
    before = before.filter((sighting) => !paired.has(sighting));
    after = after.filter((sighting) => !paired.has(sighting));
  }
  return after.map((sighting) => ({ ...sighting.alert, fingerprint: fingerprintOf(identityOf(sighting)) }));
}

/** Without a line, only what it says tells an alert from others of its rule. */
function identityOf({ alert, file, code, claim }: Sighting): string {
  return [alert.rule, file, alert.aboutWholeFile ? claim : code].join("\0");
}

async function toSightings(
  alerts: Alert[],
  changed: Map<string, Pick<Sighting, "file" | "blob">>,
  pause: () => Promise<void>,
): Promise<Sighting[]> {
  const sightings: Sighting[] = [];
  for (const alert of alerts) {
    const { rule, level, suppressed, message, path, uri, line } = alert;
    const { file, blob } = changed.get(path ?? "") ?? { file: path ?? uri ?? "", blob: undefined };
    // A message may hold its file's name and line numbers, which change when code moves.
    const wording = (path ? message.replaceAll(path, "") : message).replace(
      /\b(lines? )\d+(?:-\d+)?|(\.[a-z]{1,4}|^|\s):\d+(?::\d+)?\b/gi,
      "$1$2",
    );
    const claim = digest([rule, level, suppressed, wording].join("\0"));
    // In a file that the change does not touch, lines do not move, so the number identifies one.
    sightings.push({ alert, file, blob, claim, code: blob ? "" : String(line), neighbours: "" });
    await pause();
  }
  return sightings;
}

/** The lines come from the cache: the scanner, or code that it ran, may have altered the tree. */
async function readLines(
  sightings: Sighting[],
  context: CheckContext,
  pause: () => Promise<void>,
): Promise<void> {
  const byBlob = new Map<string, Sighting[]>();
  for (const sighting of sightings)
    if (sighting.blob && sighting.alert.line) byBlob.getOrInsert(sighting.blob, []).push(sighting);
  const names = new Map([...byBlob].map(([id, [first]]) => [id, first?.file ?? id]));
  for await (const { id, content } of readObjects(context.change.repository, names, context.signal)) {
    const inFile = byBlob.get(id) ?? [];
    const wanted = new Set(inFile.flatMap(({ alert: { line = 0 } }) => [line - 1, line, line + 1]));
    const digests = new Map<number, string>();
    for (let line = 1, start = 0; start < content.length && digests.size < wanted.size; line++) {
      const end = content.indexOf(0x0a, start) + 1 || content.length;
      // Formatters change spaces and quotes.
      if (wanted.has(line))
        digests.set(line, digest(content.toString("utf8", start, end).replace(/[\s"']+/g, "")));
      if (line % 1000 === 0) await pause();
      start = end;
    }
    for (const sighting of inFile) {
      const { line = 0 } = sighting.alert;
      sighting.code = digests.get(line) ?? "";
      sighting.neighbours = `${digests.get(line - 1)} ${digests.get(line + 1)}`;
    }
    await pause();
  }
}

const digest = (text: string) => createHash("sha256").update(text).digest().toString("base64", 0, 12);
