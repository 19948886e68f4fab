import { constants } from "node:os";
import { Fault } from "../core/errors.ts";
import { firstLine } from "../core/text.ts";
import { lastLines } from "./output.ts";
import type { Command, CommandResult, Ending } from "./types.ts";

/** Signals that an operator, a service manager or the kernel sends, with the words that Go and make print for them. */
const OUTSIDE_SIGNALS = [
  { name: "SIGHUP", word: "hangup" },
  { name: "SIGINT", word: "interrupt" },
  { name: "SIGKILL", word: "killed" },
  { name: "SIGTERM", word: "terminated" },
] as const;
const CRASH_SIGNALS = ["SIGABRT", "SIGBUS", "SIGSEGV"] as const;

/** A shell, like the sandbox, reports a killed program by exiting with 128 plus the signal's number. */
const SIGNAL_BY_EXIT_CODE = new Map<number, string>(
  [...OUTSIDE_SIGNALS.map(({ name }) => name), ...CRASH_SIGNALS].map((name) => [
    128 + constants.signals[name],
    name,
  ]),
);

/** These runners outlive a killed test process, and exit as they do for a failed test. Each prints how it ended. */
const KILL_NOTICES = [
  /\bexitCode: (?:~|null),?\s+signal: '(SIG[A-Z]+)'/g, // node:test
  /^ *process didn't exit successfully: .* \(signal: \d+, (SIG[A-Z]+): /gm, // cargo
  /^signal: (\w+)\nFAIL\t/gm, // go test
  /^g?make(?:\[\d+\])?: \*\*\* \[.*\] (?:Error )?(\w+)$/gm,
];

export function endingOf(code: number | null, signal: string | null): Ending {
  if (code === null) return { kind: "signalled", signal: String(signal) };
  const passedOn = SIGNAL_BY_EXIT_CODE.get(code);
  return passedOn ? { kind: "signalled", signal: passedOn } : { kind: "exited", code };
}

/**
 * Throws a transient Fault if the command, or a process that its runner mentions in `account`, was killed from outside.
 * A change can fake either sign. All that it gains is a blocked task, since a Fault is never a pass.
 */
export function throwIfKilled({ run }: Command, { ending, output }: CommandResult, account = output): void {
  if (ending.kind === "timed-out" || (ending.kind === "exited" && ending.code === 0)) return;
  const signs = ending.kind === "signalled" ? [ending.signal] : findKillNotices(account);
  const signal = OUTSIDE_SIGNALS.find(({ name, word }) => signs.includes(name) || signs.includes(word));
  if (!signal) return;
  const reason =
    `\`${firstLine(run, 200)}\`, or a process that it started, was killed by ${signal.name}. ` +
    "If that happens again, check the worker's memory.";
  throw new Fault(`${reason}\n${lastLines(output)}`.trim(), { transient: true });
}

/** The signals that runners mention, each by its name or its lower-case word. */
function findKillNotices(text: string): string[] {
  return KILL_NOTICES.flatMap((notice) => [...text.matchAll(notice)]).map(
    ([, sign = ""]) =>
      SIGNAL_BY_EXIT_CODE.get(Number(sign)) ?? (sign.startsWith("SIG") ? sign : sign.toLowerCase()),
  );
}
