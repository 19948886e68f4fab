import { GatefleetError } from "../errors.ts";
import type { Gate } from "../gates.ts";
import { followsBase } from "../task.ts";
import type { Context, State } from "./draft.ts";
import type { Action } from "./inputs.ts";
import { transition } from "./machine.ts";
import { holdingGate, isEndedRun } from "./override.ts";

export interface OpenActions {
  accept: boolean;
  reject: boolean;
  land: boolean;
  retry: boolean;
  cancel: boolean;
  /** The gate that an override would waive. */
  override: Gate | null;
}

/** What is worth doing to a task now. Each action is tried on the machine, and the result is thrown away. */
export function openActions(state: State, context: Context): OpenActions {
  const { task } = state;
  const fields = { head: task.head, by: "", reason: "" };

  /** An action that is only repeated, such as a second cancel, is accepted but records nothing. */
  function hasEffect(action: Action): boolean {
    try {
      return transition(task, state, action, context).events.length > 0;
    } catch (error) {
      if (error instanceof GatefleetError) return false;
      throw error;
    }
  }

  // Only git knows whether the base has moved, so the retry is tried as if it had.
  const revision = followsBase(task) ? { ...task, baseTip: "a later tip" } : undefined;
  const isPaused = task.roundState.landing?.paused !== undefined;
  return {
    accept: hasEffect({ type: "accept", ...fields }),
    reject: hasEffect({ type: "reject", ...fields }),
    land: hasEffect({ type: "land", ...fields }),
    retry: isPaused || (!isEndedRun(state) && hasEffect({ type: "retry", revision, ...fields })),
    cancel: hasEffect({ type: "cancel", ...fields }),
    override: (hasEffect({ type: "override", ...fields }) && holdingGate(task)) || null,
  };
}
