import { GatefleetError } from "../errors.ts";
import type { TaskEvent } from "../events.ts";
import { keyOf, type TaskKey } from "../names.ts";
import { describeWait } from "../waiting.ts";
import { claim, decline, report } from "./attempts.ts";
import { baseMoved, merged } from "./base.ts";
import { accept, reject } from "./concerns.ts";
import { type Context, Draft, type State } from "./draft.ts";
import type { Action, Input } from "./inputs.ts";
import { hearFromQueue } from "./landing-news.ts";
import { land } from "./landing.ts";
import { cancel, rerun, retry } from "./operator.ts";
import { override } from "./override.ts";
import { answer, post, resumeReview } from "./parking.ts";
import { release, sweep } from "./rescue.ts";
import { blankTask, submit } from "./rounds.ts";

export interface Transition extends State {
  events: TaskEvent[];
}

/**
 * The state machine. It returns a task's next state, or throws a GatefleetError to refuse the input.
 * The jobs to add and remove follow from the row's `jobId` before and after.
 */
export function transition(key: TaskKey, state: State | null, input: Input, context: Context): Transition {
  if (!state) {
    if (input.type !== "submit") throw unknownTask(key);
    state = { task: blankTask(key, input, context.now), cycle: null, rules: input.rules };
  }
  const draft = new Draft(state, context);
  apply(draft, input);

  const { task, cycle, rules, events } = draft;
  if (task.status !== state.task.status || task.round !== state.task.round) task.updatedAt = context.now;
  if (cycle && events.length > 0) cycle.updatedAt = context.now;
  for (const event of events) event.status = task.status;
  task.waitingOn = describeWait(draft);
  return { task, cycle, rules, events };
}

export function unknownTask(key: TaskKey): GatefleetError {
  return new GatefleetError(
    "not_found",
    `There is no task ${keyOf(key)}. \`gatefleet status\` lists the tasks.`,
  );
}

function apply(draft: Draft, input: Input): void {
  switch (input.type) {
    case "submit":
      return submit(draft, input);
    case "claim":
      return claim(draft, input);
    case "decline":
      return decline(draft, input);
    case "release":
      return release(draft, input);
    case "sweep":
      return sweep(draft, input);
    case "post":
      return post(draft, input);
    case "answer":
      return answer(draft, input);
    case "model_free":
      return resumeReview(draft);
    case "retry":
    case "cancel":
    case "override":
    case "accept":
    case "reject":
    case "land":
      return act(draft, input);
    case "rerun":
      return rerun(draft, input);
    case "landing":
      return hearFromQueue(draft, input);
    case "base_moved":
      return baseMoved(draft, input);
    case "merged":
      return merged(draft, input);
    default:
      return report(draft, input);
  }
}

function act(draft: Draft, action: Action): void {
  draft.requireSeen(action);
  switch (action.type) {
    case "retry":
      return retry(draft, action);
    case "cancel":
      return cancel(draft, action);
    case "override":
      return override(draft, action);
    case "accept":
      return accept(draft, action);
    case "reject":
      return reject(draft, action);
    case "land":
      return land(draft, action);
  }
}
