import { hash } from "node:crypto";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { z } from "zod";
import { readConfig } from "../config.ts";
import { describeLeftOut } from "../core/agent-report.ts";
import { GatefleetError, messageOf } from "../core/errors.ts";
import { parseInput } from "../core/names.ts";
import { answerStop, type Session, sessionSchema, type StopAnswer } from "../core/stop-hook.ts";
import { LocalRepository } from "./local-repository.ts";
import { plain } from "./output.ts";
import { judgeForAgent, makeAgentRequest } from "./run/for-agent.ts";
import { workingTreeHead } from "./run/request.ts";
import { interruptible } from "./signals.ts";
import { pruneStates, readState, writeState } from "./state-file.ts";

const eventSchema = z.object({
  hook_event_name: z.string().default("Stop"),
  session_id: z.string().default(""),
  cwd: z.string().optional(),
  /** True if the agent went on because a Stop hook told it to. */
  stop_hook_active: z.boolean().optional(),
  permission_mode: z.string().nullish(),
});
type HookEvent = z.infer<typeof eventSchema>;

/** It exits 0 whatever happens, since to an agent the code 2 means "go on", and others hide the message. */
export async function hook(): Promise<number> {
  try {
    const event = await readEvent();
    return await interruptible(async (signal) => say(await answerEvent(event, signal)));
  } catch (error) {
    return say({ systemMessage: `gatefleet: the change could not be judged. ${messageOf(error)}` });
  }
}

function say(answer: StopAnswer): number {
  const shown = answer && "systemMessage" in answer ? { systemMessage: plain(answer.systemMessage) } : answer;
  if (shown) process.stdout.write(`${JSON.stringify(shown)}\n`);
  return 0;
}

async function readEvent(): Promise<HookEvent> {
  const given = process.stdin.isTTY ? "" : await text(process.stdin);
  let value: unknown;
  try {
    value = JSON.parse(given);
  } catch {
    const advice = "To judge your work by hand, run `gatefleet run --worktree`.";
    throw new GatefleetError("invalid", `The hook needs an agent's event, as JSON on stdin. ${advice}`);
  }
  return parseInput(eventSchema, value);
}

async function answerEvent(event: HookEvent, signal: AbortSignal): Promise<StopAnswer> {
  const isStart = event.hook_event_name === "SessionStart";
  // An agent that is only planning may not edit, so it could fix nothing.
  if (!isStart && event.permission_mode === "plan") return null;
  const config = readConfig();
  const repository = await LocalRepository.find(event.cwd);
  const file = join(
    config.home,
    "sessions",
    `${hash("sha256", `${repository.path}\0${event.session_id}`)}.json`,
  );
  const known = await readState(file, sessionSchema);
  // A session starts again when it is resumed or compacted, and keeps its counts.
  if (isStart && known) return null;

  const head = await workingTreeHead(repository, known?.since);
  const found = isStart ? head.commit : undefined;
  const session: Session = known ?? { since: head.worktree.checkedOut, found, sent: {}, explained: [] };
  if (!known) {
    await writeState(file, session);
    await pruneStates(dirname(file));
  }
  // Unfinished work that the agent found there, and has not touched, is not its change.
  if (head.commit === session.found) return null;
  const request = await makeAgentRequest(repository, head);
  if (!request) return null;

  const { session: next, answer } = answerStop(session, {
    task: await judgeForAgent(request, config, signal),
    maxCorrections: request.policy.maxCorrections,
    isNewTurn: event.stop_hook_active === false,
  });
  await writeState(file, next);
  const leftOut = describeLeftOut(request.leftOut);
  return answer ?? (leftOut ? { systemMessage: `gatefleet: the change passed. ${leftOut}` } : null);
}
