import type { Correction } from "../core/correction.ts";
import { Fault } from "../core/errors.ts";
import type { CommandAgent } from "../core/policy/agent.ts";
import { CHECKOUT_CONFIG } from "../workspace/checkout.ts";
import { mergeBase } from "../git/pin.ts";
import { isCommitId } from "../git/refs.ts";
import { complaintOf } from "../git/remote.ts";
import type { Repository } from "../git/types.ts";
import type { Workspace, Workspaces } from "../workspace/types.ts";
import { describeFailure, succeeded } from "../process/command.ts";
import { quote } from "../process/mounts.ts";
import { lastLines } from "../process/output.ts";
import { ProgramError } from "../process/program.ts";
import type { CommandResult } from "../process/types.ts";
import { throwIfOutOfSpace } from "../process/write-failure.ts";
import { requireKey, runPreset } from "./presets/index.ts";

const MAX_FIX_BYTES = 100 * 2 ** 20;
const COLLECT_TIMEOUT_SECONDS = 300;
/** EX_TEMPFAIL of sysexits.h: the same request may work later. */
const TRY_LATER = 75;
const PACK = ".git/fix.pack";

export interface AgentRun {
  repository: Repository;
  /** Opens a tree, which the caller gives back. */
  workspace: Workspaces["open"];
  agent: CommandAgent;
  correction: Correction;
  /** The base's tip, which the agent may merge or rebase onto. */
  base: string;
  signal: AbortSignal;
  log: (text: string) => void;
}

const agentFault = (reason: string) => new Fault(reason, { origin: "agent" });

/** Runs the agent on the rejected commit. Returns the commit of its fix, which is then in the cache only. */
export async function runCommandAgent(run: AgentRun): Promise<string> {
  const { agent, correction, signal, log } = run;
  if (agent.preset) requireKey(agent.preset);
  // What setup did to tracked files must not become part of the fix.
  const workspace = await run.workspace({ restoreTracked: true, evenIfSetupFails: true });
  const result = agent.preset
    ? await runPreset(workspace, agent.preset, { agent, prompt: correction.prompt, signal, log })
    : await runLine(workspace, run);
  if (result.ending.kind === "exited" && result.ending.code === TRY_LATER) {
    const said = lastLines(result.output).split("\n").at(-1);
    const reason = `The agent is unavailable (exit code ${TRY_LATER})${said ? `: ${said}` : "."}`;
    throw new Fault(reason, { origin: "agent", transient: true });
  }
  if (!succeeded(result)) throw agentFault(`The agent ${describeFailure(result)}`);
  const commit = await collect(workspace, run);
  await admit(commit, workspace, run);
  return commit;
}

async function runLine(
  workspace: Workspace,
  { agent, correction, signal, log }: AgentRun,
): Promise<CommandResult> {
  const stdin = `${JSON.stringify(correction)}\n`;
  const result = await workspace.run(agent, { timeoutSeconds: agent.timeoutSeconds, signal, stdin });
  log(result.output);
  throwIfOutOfSpace(result);
  return result;
}

/** Commits what is left and packs the new objects. The agent controlled this repository, so git runs in the sandbox. */
async function collect(workspace: Workspace, { correction, base, signal }: AgentRun): Promise<string> {
  // The reason and the findings may quote the change, and stay out of its history.
  const message = `Address the ${correction.gate} findings\n\nGatefleet-Correction: ${correction.id}`;
  const script = `set -e
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_DIR=.git GIT_WORK_TREE=.
    rm -rf .git/hooks .git/config .git/index.lock ${PACK}
    printf %s ${quote(CHECKOUT_CONFIG)} > .git/config
    if [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ] || [ -n "$(git ls-files --unmerged)" ]; then
      echo "It left a rebase or a merge unfinished." >&2
      exit 1
    fi
    git add --all
    git diff --cached --quiet || git commit --quiet --message ${quote(message)} >&2
    printf '%s\\n' HEAD ^${correction.head} ^${base} | git pack-objects --quiet --revs --stdout > ${PACK}
    git rev-parse --verify HEAD`;
  const result = await workspace.run(
    { run: script, env: [], network: false, mounts: [] },
    { timeoutSeconds: COLLECT_TIMEOUT_SECONDS, signal, maxStdoutBytes: 100 },
  );
  const commit = result.stdout?.trim() ?? "";
  if (succeeded(result) && isCommitId(commit)) return commit;
  throwIfOutOfSpace(result);
  throw agentFault(
    `The agent's work could not be committed: git ${describeFailure({ ...result, withheld: null })}`,
  );
}

/** Only objects cross into the cache, and git checks each one's form and that nothing it refers to is missing. */
async function admit(commit: string, workspace: Workspace, run: AgentRun): Promise<void> {
  const { repository, correction, base, signal } = run;
  const ask = async (...args: string[]) => (await repository.git(args, { signal })).toString().trim();
  const pack = await workspace.read(PACK, MAX_FIX_BYTES).catch((error: unknown) => {
    throw error instanceof Fault
      ? agentFault(`The agent's fix is over ${MAX_FIX_BYTES / 2 ** 20} MB.`)
      : error;
  });
  try {
    await repository.git(["index-pack", "--strict", "--stdin"], { stdin: pack ?? "", signal });
    await ask("rev-list", "--quiet", "--objects", `${commit}^{commit}`, `^${correction.head}`);
  } catch (error) {
    if (!(error instanceof ProgramError) || error.exitCode === null) throw error;
    throw agentFault(`The agent's commit is not valid: ${complaintOf(error)}.`);
  }
  const forkPoint = await mergeBase(repository, commit, base, signal);
  if (!forkPoint) throw agentFault("The agent's commit has no history in common with the base.");
  // A merge of the base may settle a conflict by keeping every file as it was.
  if (forkPoint !== (await mergeBase(repository, correction.head, base, signal))) return;
  // The same files with a rewritten history are a fix: that is how a secret leaves an earlier commit.
  const [before, after] = (await ask("rev-parse", `${correction.head}^{tree}`, `${commit}^{tree}`)).split(
    "\n",
  );
  if (
    before === after &&
    (await mergeBase(repository, commit, correction.head, signal)) === correction.head
  ) {
    throw agentFault("The agent changed nothing.");
  }
}
