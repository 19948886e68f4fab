import { Fault, GatefleetError } from "../../../src/core/errors.ts";
import { type Push, remember } from "../../../src/core/landing/queue.ts";
import { findAncestors } from "../../../src/git/ancestors.ts";
import { pushCommit, PushRefused } from "../../../src/git/push.ts";
import type { Repository } from "../../../src/git/types.ts";
import type { QueueWriter } from "./queue-writer.ts";
import type { Layer } from "./stack.ts";

interface Base {
  repository: Repository;
  tip: string;
  signal: AbortSignal;
}

/**
 * Records a push, and then makes it. It replaces only this tip, of which the commit is a descendant. So however late
 * a frozen worker's push arrives, it lands what was recorded or nothing. `settlePushes` finds out which.
 */
export async function pushLayers(queue: QueueWriter, layers: Layer[], { repository, tip, signal }: Base) {
  const changes = layers.map(({ change: { taskId, round, head }, commit }) => ({
    taskId,
    round,
    head,
    commit,
  }));
  const { commit } = layers.at(-1) as Layer;
  // Nobody has had an answer to these, so they may still be on their way.
  const earlier = queue.state.pushes?.sent ?? [];
  const sent = earlier.some((push) => push.commit === commit) ? earlier : [...earlier, { commit, changes }];
  try {
    const marks = changes.map((change) => queue.tell(change, { type: "pushing", commit }));
    await queue.write(marks, { pushes: { onto: tip, sent } });
  } catch (error) {
    // A change was withdrawn just now. The next stack is without it.
    if (error instanceof GatefleetError && error.code === "conflict") return;
    throw error;
  }
  try {
    const outcome = await pushCommit({
      repository,
      commit,
      branch: queue.holder.base,
      expected: tip,
      what: "the landing",
      signal,
    });
    // The next job makes the same commit again.
    if (outcome === "missing") throw new Fault("The repository's cache was removed.", { transient: true });
  } catch (error) {
    // Only a refusal shows that this push will not arrive after all. It says nothing of the earlier ones.
    if (error instanceof PushRefused) {
      const inDoubt = earlier.flatMap((push) => push.changes);
      const free = changes.filter(
        ({ taskId, round }) => !inDoubt.some((one) => one.taskId === taskId && one.round === round),
      );
      await queue.write(
        free.map((change) => queue.tell(change, { type: "not_pushed" })),
        { pushes: earlier.length > 0 ? { onto: tip, sent: earlier } : undefined },
      );
    }
    throw error;
  }
}

/** Once the base has moved, it shows which of the recorded pushes arrived. No other can any more. */
export async function settlePushes(queue: QueueWriter, { repository, tip, signal }: Base, now: string) {
  const { pushes } = queue.state;
  if (!pushes || pushes.onto === tip) return false;
  const commits = pushes.sent.map(({ commit }) => commit);
  const arrived = await findAncestors(repository, tip, commits, signal);
  // One push may hold another.
  const [landed] = pushes.sent
    .filter(({ commit }) => arrived.has(commit))
    .sort((a, b) => b.changes.length - a.changes.length);
  await endPushes(queue, pushes.sent, landed && { ...landed, at: now });
  return true;
}

async function endPushes(queue: QueueWriter, sent: Push[], landed?: Push & { at: string }): Promise<void> {
  const unmarks = sent.flatMap(({ changes }) =>
    changes.map((change) => queue.tell(change, { type: "not_pushed" })),
  );
  if (!landed) return queue.write(unmarks, { pushes: undefined });
  const { commit: baseTip, changes, at } = landed;
  const { trials, recent } = queue.state;
  const news = changes.map(({ commit, ...change }) =>
    queue.tell(change, { type: "landed", baseTip, commit }),
  );
  const seen = changes.map(({ commit }) => (trials[commit]?.failures ? "flaked" : "landed"));
  await queue.write([...news, ...unmarks], {
    pushes: undefined,
    landed: { commit: baseTip, at },
    recent: remember(recent, ...seen),
  });
}
