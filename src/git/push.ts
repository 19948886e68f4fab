import { Fault, GatefleetError, faultOf } from "../core/errors.ts";
import { ProgramError } from "../process/program.ts";
import { hasCommit, markPinned, openBareRepository } from "./bare-repository.ts";
import { callRemote, complaintOf, isLocal, isRefusal, listRemote, withoutCredentials } from "./remote.ts";
import type { Repository } from "./types.ts";

export interface Push {
  repository: Repository;
  commit: string;
  branch: string;
  /** The commit that the branch must still be at. Null if it must not exist. */
  expected: string | null;
  /** What a message calls the commit, such as "the agent's fix". */
  what: string;
  signal: AbortSignal;
}

/** The remote has said no, so this push has not arrived and never will. */
export class PushRefused extends Fault {}

/** The usual branch for a task's fixes, unless it is at a commit that is not one of the task's own. */
export async function chooseFixBranch(
  { repository, signal }: Pick<Push, "repository" | "signal">,
  [usual, qualified]: [string, string],
  ownCommits: string[],
): Promise<Pick<Push, "branch" | "expected">> {
  const names = [usual, qualified].map((branch) => `refs/heads/${branch}`);
  const { refs } = await listRemote(repository.remote, names, signal).catch(asFault);
  const [usualTip = null, qualifiedTip = null] = names.map((name) => refs.get(name));
  const isFree = usualTip === null || ownCommits.includes(usualTip);
  return isFree ? { branch: usual, expected: usualTip } : { branch: qualified, expected: qualifiedTip };
}

/**
 * Puts a commit on a branch, at most once and never over someone else's push.
 * "missing": neither this cache nor the remote has the commit, because another host made it.
 */
export async function pushCommit(push: Push): Promise<"pushed" | "superseded" | "missing"> {
  const { repository, commit, branch, expected, signal } = push;
  const { remote, gitDir } = repository;
  const ref = `refs/heads/${branch}`;
  const readTip = async () => (await listRemote(remote, [ref], signal).catch(asFault)).refs.get(ref);

  const tip = await readTip();
  if (tip === commit) return "pushed";
  if ((tip ?? null) !== expected) return "superseded";
  if (!(await obtain(push))) return "missing";

  const local = isLocal(remote) || remote.url.startsWith("file://");
  const args = [
    ["push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"],
    [`--force-with-lease=${ref}:${tip ?? ""}`],
    // Whatever the repository's own setting, its working tree is left alone.
    local ? ["--receive-pack=git -c receive.denyCurrentBranch=refuse receive-pack"] : [],
    ["--", remote.url, `${commit}:${ref}`],
  ].flat();
  try {
    await callRemote(remote, args, { cwd: gitDir, signal });
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    // A lost race and a lost answer both look like failures. The branch tells what happened.
    const now = await readTip();
    if (now === tip) throw pushFault(push, error);
    if (now !== commit) return "superseded";
  }
  await markPinned(repository, commit);
  return "pushed";
}

async function obtain({ repository, commit, signal }: Push): Promise<boolean> {
  openBareRepository(repository);
  if (await hasCommit(repository, commit, signal)) return true;
  try {
    await repository.ensure([commit], signal);
    return true;
  } catch (error) {
    if (error instanceof GatefleetError && error.code === "invalid") return false;
    return asFault(error);
  }
}

function asFault(error: unknown): never {
  throw error instanceof GatefleetError ? new Fault(error.message, faultOf(error)) : error;
}

function pushFault({ repository: { remote }, branch, what }: Push, error: ProgramError): Fault {
  const where = withoutCredentials(remote.url);
  const verdict = /^!\t\S+\t(\[(?:remote )?rejected\].*)$/m.exec(error.stdout)?.[1];
  if (verdict?.includes("currently checked out")) {
    return new PushRefused(
      `Could not push ${what}: "${branch}" is checked out in ${where}, and gatefleet never changes a working tree. ` +
        "Switch that repository to another branch or use a bare one, then retry.",
    );
  }
  const said = [verdict, complaintOf(error)].filter(Boolean).join(": ");
  const busy = /cannot lock ref|failed to (lock|update ref)/.test(said);
  const refused = !busy && (verdict !== undefined || isRefusal(error) || isLocal(remote));
  return refused
    ? new PushRefused(`${where} refused ${what} for "${branch}": ${said}. Allow the push, then retry.`)
    : new Fault(`Could not push ${what} to ${where}: ${said}.`, { transient: true });
}
