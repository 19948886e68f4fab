import { setTimeout as sleep } from "node:timers/promises";
import { FAULTS, takenOver } from "../faults.ts";
import { PROJECTS } from "./bases.ts";

/** In the order in which a landing passes them. `before-push` lies between our last read of the tip and git's start. */
export const LANDING_STAGES = ["trial", "before-push", "push-received", "ref-locked", "after-push"];

/** Freezes the worker until a peer has its queue, and lets its push go on before it wakes and can stop that. */
async function pushLate(scene, meanwhile) {
  const { member, trap, workload } = scene;
  member.child.kill("SIGSTOP");
  await workload.withdrawFromPush(member.id);
  await takenOver(scene);
  await meanwhile();
  trap.release();
  return { over: sleep(500).then(() => member.child.kill("SIGCONT")) };
}

/** The faults of `../faults.ts`, and those that need a push held in a trap. */
export const LANDING_FAULTS = {
  ...FAULTS,

  "foreign push": {
    async strike({ workload: { bases }, trap }) {
      const pushed = await Promise.all(Object.keys(PROJECTS).map(bases.pushForeign));
      trap.release();
      return !pushed.includes(false) && {};
    },
  },

  "late push": { strike: (scene) => pushLate(scene, () => sleep(scene.random.between(0, 1000))) },

  "late push after a refusal": {
    strike(scene) {
      const { bases } = scene.workload;
      bases.refusePushes();
      return pushLate(scene, () => sleep(1000).then(bases.allowPushes));
    },
  },
};

/**
 * Deals rounds of eleven faults. Each round aims one at each stage, and six rounds aim every kind at every stage.
 * The foreign pushes come first, so that even the shortest run needs the lease.
 */
export function* scheduleLandingFaults(random) {
  const kinds = random.shuffle(Object.keys(FAULTS).filter((kind) => !FAULTS[kind].picksItsMoment));
  const beforePush = (kind) => ({ kind, stage: "before-push" });
  for (let round = 0; ; round++) {
    yield* ["foreign push", "foreign push"].map(beforePush);
    yield* random.shuffle([
      ...LANDING_STAGES.map((stage, index) => ({ kind: kinds[(round + index) % kinds.length], stage })),
      ...["late push", "late push after a refusal"].map(beforePush),
      { kind: "cut at a commit" },
      { kind: "deleted jobs" },
    ]);
  }
}
