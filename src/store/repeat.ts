export interface Repeating {
  /** Runs the work without waiting for the interval, once any run in progress has ended. */
  now(): void;
  stop(): Promise<void>;
}

/** Node's timers take no longer delay. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** Runs `work` again and again, never twice at once. It must not reject, and may return another delay for the next run. */
export function repeat(intervalMs: number, work: () => Promise<number | void>): Repeating {
  const runAfter = (delayMs: number) => setTimeout(run, Math.min(delayMs, MAX_DELAY_MS));
  let timer = runAfter(intervalMs);
  let running: Promise<void> | undefined;
  let [hurried, stopped] = [false, false];

  function run(): void {
    clearTimeout(timer);
    hurried = running !== undefined;
    if (stopped || hurried) return;
    running = work().then((delayMs) => {
      running = undefined;
      if (!stopped) timer = runAfter(hurried ? 0 : (delayMs ?? intervalMs));
    });
  }

  return {
    now: run,
    async stop() {
      stopped = true;
      clearTimeout(timer);
      await running;
    },
  };
}
