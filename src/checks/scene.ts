import { grantsOf, modelKeysOf, type Policy } from "../core/policy/policy.ts";
import type { Rules, Task } from "../core/task.ts";
import type { Change } from "../git/types.ts";
import type { CachedRepository } from "../workspace/types.ts";
import type { Mask } from "./results.ts";

/** A round's change, and the mask for all that is said about it. */
export interface Scene {
  /** Null when the head is an opaque revision. */
  change: Change<CachedRepository> | null;
  mask: Mask;
}

interface Source {
  repository(repo: string, policy: Policy): Promise<CachedRepository>;
}

interface Round {
  task: Pick<Task, "base" | "head">;
  rules: Rules;
}

const MASK_TIMEOUT_MS = 120_000;

const unmasked: Mask = (text) => text;

export async function openScene(
  source: Source,
  { task: { base, head }, rules: { repo, policy } }: Round,
  signal: AbortSignal,
  whileScanning?: (change: Change<CachedRepository>) => void,
): Promise<Scene> {
  // Without a repository there are no commands, and so no passed values either.
  if (repo === null || base === null) return { change: null, mask: unmasked };
  const [repository, { readChange }, { createMask }] = await Promise.all([
    source.repository(repo, policy),
    import("../git/change.ts"),
    import("./mask.ts"),
  ]);
  await repository.ensure([base, head], signal);
  const change = readChange(repository, { base, head }, signal);
  const masking = createMask(change, passedValues(policy), signal);
  whileScanning?.(change);
  return { change, mask: await masking };
}

/** The mask alone, for text that comes from outside a worker. */
export async function openMask(source: Source, round: Round): Promise<Mask> {
  return (await openScene(source, round, AbortSignal.timeout(MASK_TIMEOUT_MS))).mask;
}

function passedValues(policy: Policy): string[] {
  return [...grantsOf(policy).flatMap(({ env }) => env), ...modelKeysOf(policy)].flatMap(
    (name) => process.env[name] ?? [],
  );
}
