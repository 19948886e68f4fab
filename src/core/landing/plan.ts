// A batch is a stack of commits on the base's tip, one for each change. Each commit holds all the changes up to its
// own, so a pass can be pushed as it is, and the first commit that fails names the culprit.

/** What is known of one commit of the stack. */
export interface Candidate {
  /** `red`: it fails just as the base does. `delayed`: a fault kept it from being judged, and its retry is not due. */
  outcome: "untested" | "passed" | "failed" | "red" | "delayed";
  failures: number;
  isRunning: boolean;
}

/** `index` is a position in the stack. */
export type LandingStep =
  | { type: "push" | "send_back" | "pause"; index: number }
  /** The trials that should be running, the most needed first. `suspect` will probably be sent back. */
  | { type: "test"; indexes: number[]; suspect?: number };

/** What the queue has lately seen. `flaked`: a commit failed, and then it or one above it passed. */
export type Experience = "landed" | "sent_back" | "flaked";

/** What to do next with a stack that is not empty. A change is blamed once it has failed `failuresToBlame` times. */
export function planLanding(stack: Candidate[], failuresToBlame: number): LandingStep {
  const passed = stack.findLastIndex(({ outcome }) => outcome === "passed");
  if (passed >= 0) return { type: "push", index: passed };

  const failed = stack.findIndex(({ outcome }) => outcome === "failed");
  // Nothing up to a red commit mends the base, so the search goes on above it.
  const red = stack
    .slice(0, failed < 0 ? undefined : failed)
    .findLastIndex(({ outcome }) => outcome === "red");
  const test = (indexes: number[], suspect?: number): LandingStep => {
    const delayed = indexes.find((index) => stack[index]?.outcome === "delayed");
    return delayed === undefined ? { type: "test", indexes, suspect } : { type: "pause", index: delayed };
  };

  if (failed < 0) {
    if (red === stack.length - 1) return { type: "pause", index: red };
    // Changes that arrive during a trial wait for the next.
    const running = stack.findLastIndex(({ isRunning }) => isRunning);
    return test([running > red ? running : stack.length - 1]);
  }
  const suspects = failed - red;
  // Both commits below the last of three may be needed anyway. In a longer run, trials side by side would cost more runs.
  if (suspects === 3) return test([red + 1, red + 2]);
  if (suspects > 1) return test([red + Math.floor(suspects / 2)]);

  const missing = failuresToBlame - (stack[failed]?.failures ?? 0);
  return missing > 0
    ? test(Array<number>(missing).fill(failed), failed)
    : { type: "send_back", index: failed };
}

/** How common bad changes are is soon out of date. A flaky test is remembered for longer, since it shows only now and then. */
const latestOf = (recent: Experience[]) => recent.slice(-64);

/** A failure is repeated before it is believed: more often where tests have flaked, less where failures have held up. */
export function failuresToBlame(recent: Experience[]): number {
  if (recent.includes("flaked")) return 6;
  return latestOf(recent).includes("sent_back") ? 2 : 3;
}

/** Where bad changes are common, a batch is as large as has an even chance to pass. Two may be only bad luck. */
export function batchSize(recent: Experience[], limit: number): number {
  const latest = latestOf(recent);
  const bad = latest.filter((one) => one === "sent_back").length;
  return bad <= 2 ? limit : Math.min(limit, Math.ceil((Math.LN2 * latest.length) / bad));
}
