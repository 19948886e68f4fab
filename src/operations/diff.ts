// A task's change as a person reads it: a page of its files, and then each file's lines. All of it is masked.
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { fetchChange, openMask } from "../checks/masked-change.ts";
import type { Mask } from "../checks/results.ts";
import { maskFound } from "../checks/secrets/mask-found.ts";
import { type DiffLine, parseDiffLines } from "../core/diff-lines.ts";
import { GatefleetError } from "../core/errors.ts";
import type { Finding } from "../core/findings.ts";
import { keyOf, parseInput, refSchema, taskKeySchema } from "../core/names.ts";
import { findingsOfRound, lastRejection } from "../core/rounds.ts";
import { shortCommit } from "../core/text.ts";
import { type DiffEntry, entriesOf } from "../git/change-entries.ts";
import { readPatches } from "../git/change-patches.ts";
import { readChange } from "../git/change.ts";
import type { Change, ChangedFile } from "../git/types.ts";
import { readEvents } from "../store/read-tasks.ts";
import { authorize, type Caller } from "./permissions.ts";
import type { Services } from "./services.ts";
import { viewOfRecord } from "./tasks.ts";

export const FILES_PER_PAGE = 100;
const MAX_LINES = 3000;
const TIMEOUT_MS = 120_000;

const position = z.coerce.number("must be a number").int().min(0);
/** The commits are those that the caller saw, so that no page shows one commit's lines under another's name. */
const comparisonSchema = taskKeySchema.extend({ head: refSchema, from: refSchema });

/** What is costly to learn about two commits. */
interface Comparison {
  change: Change;
  entries: DiffEntry[];
  /** Scanning a large change takes seconds, which a list of its files need not wait for. */
  mask(): Promise<Mask>;
}

/** A page asks for many files at once, and they share one listing and one scan. */
const comparisonsOf = new WeakMap<Services, LRUCache<string, Promise<Comparison>>>();

export interface ListedFile extends ChangedFile {
  /** Names the file to `readFileDiff`. */
  index: number;
  findings: Finding[];
}

/** The files that differ between `from` and the head, those with findings first. `path` keeps those that contain it. */
export async function listChangedFiles(services: Services, caller: Caller, input: unknown) {
  const schema = comparisonSchema.extend({ page: position.default(0), path: z.string().default("") });
  const { page, path, ...asked } = parseInput(schema, input);
  const { entries, findings } = await compare(services, caller, asked);
  const matching = entries
    .map(({ file }, index): ListedFile => ({ ...file, index, findings: findings.get(file.path) ?? [] }))
    .filter((file) => file.path.toLowerCase().includes(path.toLowerCase()))
    .sort((a, b) => Number(b.findings.length > 0) - Number(a.findings.length > 0));
  const hide = (name: string) => maskFound(name, (text) => text);
  const files = await Promise.all(
    matching.slice(page * FILES_PER_PAGE, (page + 1) * FILES_PER_PAGE).map(async (file) => ({
      ...file,
      path: await hide(file.path),
      oldPath: file.oldPath && (await hide(file.oldPath)),
    })),
  );
  return { total: entries.length, matching: matching.length, page, files };
}

export async function readFileDiff(
  services: Services,
  caller: Caller,
  input: unknown,
): Promise<{ lines: DiffLine[]; linesLeftOut: number; findings: Finding[] }> {
  const { file: index, ...asked } = parseInput(comparisonSchema.extend({ file: position }), input);
  const comparison = await compare(services, caller, asked);
  const only = comparison.entries[index];
  if (!only) throw new GatefleetError("not_found", "The change has no such file.");
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const [mask, [patch]] = await Promise.all([
    comparison.mask(),
    Array.fromAsync(readPatches(comparison.change, { signal, only })),
  ]);
  const all = patch?.text.split("\n").slice(0, -1) ?? [];
  return {
    lines: parseDiffLines(await maskFound(all.slice(0, MAX_LINES).join("\n"), mask, signal)),
    linesLeftOut: Math.max(all.length - MAX_LINES, 0),
    findings: comparison.findings.get(only.file.path) ?? [],
  };
}

/** `from` is the task's merge base, or the commit that was last rejected. */
async function compare(services: Services, caller: Caller, asked: z.infer<typeof comparisonSchema>) {
  const { head, from, ...key } = asked;
  authorize(caller, "readCode", key.projectId);
  const { store } = services;
  const record = await store.readRecord(key);
  const view = await viewOfRecord(services, key, record);
  const earlier = from === view.base ? undefined : lastRejection(await readEvents(store.db, key), view.head);
  if (!record.task || head !== view.head || from !== (earlier?.head ?? view.base))
    throw new GatefleetError("conflict", `Task ${keyOf(key)} has moved on to ${shortCommit(view.head)}.`);

  const rules = await store.rules.get(record.task.rulesId);
  const rounds = [view, ...(earlier ? [{ ...earlier, baseTip: null }] : [])].map((task) => ({ task, rules }));
  const known = comparisonsOf.getOrInsertComputed(services, () => new LRUCache({ max: 16, ttl: 60_000 }));
  const id = [rules.id, view.base, from, head].join(" ");
  const opening = known.get(id) ?? openComparison(services, rounds, { base: from, head });
  if (!known.has(id)) known.set(id, opening);
  const comparison = await opening.catch((error: unknown) => {
    known.delete(id);
    throw error;
  });
  return { ...comparison, findings: Map.groupBy(findingsOfRound(view), (finding) => finding.path) };
}

/** Only the files that one of the rounds changed count. After a rebase, the others are the base's own changes. */
async function openComparison(
  services: Services,
  rounds: Parameters<typeof openMask>[1][],
  commits: { base: string; head: string },
): Promise<Comparison> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const changes = (await Promise.all(rounds.map((round) => fetchChange(services, round, signal)))).filter(
    (change) => change !== null,
  );
  const [own] = changes;
  if (!own) throw new GatefleetError("invalid", "The task's project has no repository.");
  const change =
    own.base === commits.base && rounds.length === 1 ? own : readChange(own.repository, commits, signal);
  const touched = (await Promise.all(changes.map((one) => one.files()))).flat();
  const paths = new Set(touched.flatMap(({ path, oldPath = path }) => [path, oldPath]));
  const entries = (await entriesOf(change, signal)).filter(({ file }) => paths.has(file.path));

  // A secret that the agent has since removed is known only to the earlier round's mask.
  let masking: Promise<Mask> | undefined;
  const mask = () =>
    (masking ??= Promise.all(rounds.map((round) => openMask(services, round))).then(
      (masks) => (text) => masks.reduce((masked, hide) => hide(masked), text),
    ));
  return { change, entries, mask };
}
