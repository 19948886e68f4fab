// How the hook and the MCP server judge a working tree. The database is loaded only if there is something new to judge.
import type { Config } from "../../config.ts";
import type { TaskView } from "../../core/task-view.ts";
import type { LocalRepository } from "../local-repository.ts";
import { type Head, NothingToJudge } from "./choose-change.ts";
import { forAgent } from "./fit-policy.ts";
import { readVerdict, saveVerdict } from "./last-verdict.ts";
import { makeRequest, type RunRequest } from "./request.ts";

/** Stdout belongs to the agent's protocol, and these options keep progress on stderr. */
const OPTIONS = { json: true, quiet: true };

export interface AgentRequest extends RunRequest {
  /** The checks that only a fleet can run. */
  leftOut: string[];
}

/** Null if the working tree does not differ from its base. */
export async function makeAgentRequest(
  repository: LocalRepository,
  head: Head,
): Promise<AgentRequest | null> {
  try {
    const request = await makeRequest(repository, { head });
    return { ...request, ...forAgent(request.policy, head) };
  } catch (error) {
    if (error instanceof NothingToJudge) return null;
    throw error;
  }
}

export async function judgeForAgent(
  request: RunRequest,
  config: Config,
  signal: AbortSignal,
): Promise<TaskView> {
  const known = await readVerdict(config.home, request);
  if (known) return known;
  const { judge } = await import("./judge.ts");
  // An agent and its user are waiting, so a fault of ours is retried once, not for minutes.
  const retryDelaysSeconds = config.retryDelaysSeconds.slice(0, 1);
  const task = await judge(request, { ...config, retryDelaysSeconds }, OPTIONS, signal);
  await saveVerdict(config.home, request, task);
  return task;
}
