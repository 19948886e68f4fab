import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { faultOf, GatefleetError } from "../core/errors.ts";
import { ProgramError } from "../process/program.ts";
import { DiskFullError } from "../process/write-failure.ts";
import { type BareRepository, isEmpty, isShallow, markFetched } from "./bare-repository.ts";
import { findPromisor } from "./partial-clone.ts";
import { queueCall } from "./remote-queue.ts";
import { explain, runRemote, uploadOptions } from "./remote.ts";

const UNKNOWN_COMMIT =
  /not our ref|unadvertised object|couldn't find remote ref|no such remote ref|bad object/i;

/** Fetches commits by id, together with other callers'. False if the remote will not give one of them that way. */
export async function fetchCommits(
  bare: BareRepository,
  commits: string[],
  signal?: AbortSignal,
): Promise<boolean> {
  const { gitDir, remote } = bare;
  const call = {
    items: commits,
    run: (all: string[], stop: AbortSignal) => tryFetch(bare, all, stop),
    signal,
  };
  let outcome = await queueCall(remote.url, {
    ...call,
    batchKey: JSON.stringify(["fetch", gitDir, await remote.authorization?.()]),
    // Two such fetches at once would download the same objects. After the first, git asks only for the rest.
    waitsFor: (running) => isEmpty(bare) || commits.some((commit) => running.has(commit)),
  });
  // One commit that the remote refuses fails a whole batch, and it may be another caller's.
  if (outcome.refusal && outcome.count > new Set(commits).size) outcome = await queueCall(remote.url, call);
  if (outcome.refusal && !UNKNOWN_COMMIT.test(outcome.refusal.stderr)) throw explain(remote, outcome.refusal);
  return !outcome.refusal;
}

/** Returns a failure that another try would get again, and throws any other. */
async function tryFetch(
  bare: BareRepository,
  commits: string[],
  signal: AbortSignal,
): Promise<{ count: number; refusal?: ProgramError }> {
  try {
    await fetch(bare, commits, signal).catch(async (error: unknown) => {
      if (!(error instanceof ProgramError && (await fetchPromised(bare, commits, signal)))) throw error;
      await fetch(bare, commits, signal);
    });
    await markFetched(bare, commits);
    return { count: commits.length };
  } catch (error) {
    if (error instanceof DiskFullError) removePartialPacks(bare);
    const explained = explain(bare.remote, error);
    if (error instanceof ProgramError && (UNKNOWN_COMMIT.test(error.stderr) || !faultOf(explained).transient))
      return { count: commits.length, refusal: error };
    throw explained;
  }
}

/**
 * A partial clone cannot give the files of its older commits. Those commits come from the remote that promised
 * them instead, after which the clone has to give only its own. False if the repository is no such clone.
 */
async function fetchPromised(bare: BareRepository, commits: string[], signal: AbortSignal): Promise<boolean> {
  const promisor = await findPromisor(bare.remote, commits, signal);
  if (!promisor) return false;
  try {
    await fetch({ ...bare, remote: promisor.remote }, promisor.commits, signal);
  } catch (error) {
    const cause = explain(promisor.remote, error);
    if (!(cause instanceof GatefleetError)) throw cause;
    throw new GatefleetError(
      cause.code,
      `${bare.remote.url} is a partial clone, and lacks part of its history. ${cause.message}`,
    );
  }
  await markFetched(bare, promisor.commits);
  return true;
}

/** What a fetch wrote before the disk filled up would keep it full. Any other fetch that loses its file is tried again. */
function removePartialPacks({ gitDir }: BareRepository): void {
  const folder = join(gitDir, "objects/pack");
  for (const name of readdirSync(folder))
    if (name.startsWith("tmp_")) rmSync(join(folder, name), { force: true });
}

async function fetch(
  bare: BareRepository,
  commits: string[],
  signal: AbortSignal,
  mayRetry = true,
): Promise<void> {
  const { gitDir, remote } = bare;
  const args = [
    ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules"],
    ["--no-prune", "--update-shallow", "--stdin", ...uploadOptions(remote)],
    // A shallow source may have been deepened since.
    isShallow(bare) ? ["--depth=2147483647"] : [],
    ["--", remote.url],
  ].flat();
  try {
    await runRemote(remote, args, { cwd: gitDir, stdin: `${commits.join("\n")}\n`, signal });
  } catch (error) {
    // shallow.lock is the only lock that a fetch takes, and a killed one leaves it behind.
    // If a running fetch holds it, removing it fails that fetch, which is then tried again in the same way.
    if (!mayRetry || !(error instanceof ProgramError && /shallow(\.lock| file)/.test(error.stderr)))
      throw error;
    rmSync(join(gitDir, "shallow.lock"), { force: true });
    await fetch(bare, commits, signal, false);
  }
}
