import { grantsOf, modelKeysOf, type Policy } from "../core/policy/policy.ts";
import type { Rules, Task } from "../core/task.ts";
import type { Change } from "../git/types.ts";
import type { CachedRepository } from "../workspace/types.ts";
import type { Mask } from "./results.ts";

/** A round's change, and the mask for all that is said about it. */
export interface MaskedChange {
  /** Null when the head is an opaque revision. */
  change: Change<CachedRepository> | null;
  mask: Mask;
}

/** Without a repository there are no commands, and so no passed values to hide either. */
export const NO_CHANGE: MaskedChange = { change: null, mask: (text) => text };

interface Source {
  repository(repo: string, policy: Policy): Promise<CachedRepository>;
}

interface Round {
  task: Pick<Task, "base" | "baseTip" | "head">;
  rules: Rules;
}

const MASK_TIMEOUT_MS = 120_000;

/** Brings a round's commits into the cache. `signal` also ends all later reading of the change. */
export async function fetchChange(
  source: Source,
  round: Round,
  signal: AbortSignal,
): Promise<MaskedChange["change"]> {
  const [{ base, baseTip, head }, { repo, policy }] = [round.task, round.rules];
  if (repo === null || base === null) return null;
  const [repository, { readChange }] = await Promise.all([
    source.repository(repo, policy),
    import("../git/change.ts"),
  ]);
  await repository.ensure([baseTip ?? base, base, head], signal);
  return readChange(repository, { base, head }, signal);
}

/** Scans the change for secrets, which the mask then hides along with the values that the policy passes on. */
export async function maskChange(
  change: MaskedChange["change"],
  policy: Policy,
  signal: AbortSignal,
): Promise<MaskedChange> {
  if (!change) return NO_CHANGE;
  const { createMask } = await import("./mask.ts");
  const names = [...grantsOf(policy).flatMap(({ env }) => env), ...modelKeysOf(policy)];
  return {
    change,
    mask: await createMask(
      change,
      names.flatMap((name) => process.env[name] ?? []),
      signal,
    ),
  };
}

/** The mask alone, for text that comes from outside a worker. */
export async function openMask(source: Source, round: Round): Promise<Mask> {
  const signal = AbortSignal.timeout(MASK_TIMEOUT_MS);
  return (await maskChange(await fetchChange(source, round, signal), round.rules.policy, signal)).mask;
}
