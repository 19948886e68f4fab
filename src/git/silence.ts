import { startTimeLimit } from "../process/time-limit.ts";

export const SILENCE_SECONDS = 30;

/**
 * Makes git copy every packet that it sends or receives to descriptor 3. Its progress meter alone is not enough:
 * it shows nothing while refs are listed, or while a pack of few objects arrives, however large they are.
 */
export const TRACE_PACKETS = { GIT_TRACE_PACKET: "3", GIT_TRACE_PACKFILE: "3" };

/** The trace of the remote's last packet. What follows is git's own work on the pack, which is long and quiet. */
const END_OF_TRANSFER = "sideband< 0000\n";

export interface SilenceWatch {
  /** Takes whatever git traces or prints. */
  hear: (chunk: Buffer) => void;
  stop: () => void;
}

/** Calls `expire` once git has waited for the remote for SILENCE_SECONDS, and has heard nothing. */
export function watchSilence(expire: () => void): SilenceWatch {
  let cancel = startTimeLimit(SILENCE_SECONDS, expire);
  let stopped = false;
  let tail = "";

  function stop(): void {
    stopped = true;
    cancel();
  }

  function hear(chunk: Buffer): void {
    if (stopped) return;
    const text = tail + chunk.toString("latin1");
    if (text.includes(END_OF_TRANSFER)) return stop();
    tail = text.slice(-END_OF_TRANSFER.length);
    cancel();
    cancel = startTimeLimit(SILENCE_SECONDS, expire);
  }

  return { hear, stop };
}
