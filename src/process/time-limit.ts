const TICK_MS = 250;

/**
 * Calls `expire` once this process has been running for `seconds`, and returns the function that cancels that.
 * Time in which the process was stopped does not count, so work that a pause held up is not judged to be slow.
 */
export function startTimeLimit(seconds: number, expire: () => void): () => void {
  let leftMs = seconds * 1000;
  let timer: NodeJS.Timeout;

  function tick(): void {
    const [stepMs, startedMs] = [Math.min(leftMs, TICK_MS), performance.now()];
    timer = setTimeout(() => {
      const elapsedMs = performance.now() - startedMs;
      const paused = elapsedMs > stepMs + TICK_MS;
      // After a pause there is always one more tick, in which the process hears of what ended meanwhile.
      leftMs = paused ? Math.max(leftMs - stepMs, TICK_MS) : leftMs - elapsedMs;
      if (leftMs > 0) tick();
      else expire();
    }, stepMs);
  }

  tick();
  return () => clearTimeout(timer);
}
