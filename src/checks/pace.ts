import { setImmediate } from "node:timers/promises";

const SLICE_MS = 15;

/** Await the returned function between steps of a long job. It lets heartbeats run, and throws once `signal` fires. */
export function createPause(signal?: AbortSignal): () => Promise<void> {
  let resumedAt = performance.now();
  return async () => {
    if (performance.now() - resumedAt > SLICE_MS) {
      await setImmediate();
      resumedAt = performance.now();
    }
    signal?.throwIfAborted();
  };
}
