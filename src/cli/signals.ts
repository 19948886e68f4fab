import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Turns the signals that ask a process to end into an abort, so that it can hand over and clean up first. */
export function untilSignalled(onRepeat?: () => void): AbortSignal {
  const controller = new AbortController();
  for (const name of SIGNALS) {
    process.on(name, () => (controller.signal.aborted ? onRepeat?.() : controller.abort(name)));
  }
  return controller.signal;
}

export async function signalled(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
}

/** Runs a command that a signal cuts short, and then exits as shells expect. */
export async function interruptible(command: (signal: AbortSignal) => Promise<number>): Promise<number> {
  const signal = untilSignalled();
  try {
    return await command(signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    return 128 + constants.signals[signal.reason as (typeof SIGNALS)[number]];
  }
}
