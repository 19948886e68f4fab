const TICK_MS = 250;

/**
 * Calls `expire` once this process has been running for `seconds`, and returns the function that cancels that.
 * Time in which the process was stopped does not count, so work that a pause held up is not judged to be slow.
 */
export function startTimeLimit(seconds: number, expire: () => void): () => void {
  return startCountdown(seconds, expire).cancel;
}

/** A time limit that also tells how much of it is left, to within a tick. */
export function startCountdown(seconds: number, expire: () => void) {
  let leftMs = seconds * 1000;
  let timer: NodeJS.Timeout;

  function tick(): void {
    const [stepMs, startedMs] = [Math.min(leftMs, TICK_MS), performance.now()];
    timer = setTimeout(() => {
      const elapsedMs = performance.now() - startedMs;
      const paused = elapsedMs > stepMs + TICK_MS;
      // A late tick still counts as one, or the limit would never end in a process that is always late.
      leftMs -= paused ? stepMs : elapsedMs;
      if (leftMs > 0) tick();
      // Timers run before I/O. One more turn of the event loop lets the process hear of what ended meanwhile.
      else timer = setTimeout(expire, paused ? TICK_MS : 1);
    }, stepMs);
  }

  tick();
  return { cancel: () => clearTimeout(timer), secondsLeft: () => Math.max(leftMs, 0) / 1000 };
}
