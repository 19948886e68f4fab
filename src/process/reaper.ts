import { type SpawnOptionsWithoutStdio, spawn } from "node:child_process";
import type { Socket } from "node:net";

/** The time between SIGTERM and SIGKILL. Git removes its locks on the first, and one that stayed would fail every later push. */
export const CLEAN_UP_SECONDS = 1;

// One shell for each worker is told which process groups are running. When the worker dies, however it dies, the
// shell's input ends and it kills them. A program's start thus costs one more write, and no more processes.
const SCRIPT = `
trap '' HUP INT TERM
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit
for group in $groups; do kill -TERM "-$group"; done
sleep ${CLEAN_UP_SECONDS}
for group in $groups; do kill -KILL "-$group"; done`;

const groups = new Set<number>();
let reaperInput: Socket | undefined;

/** Starts a child in a process group of its own, which is killed if this process dies. */
export function spawnTied(program: string, args: string[], options: SpawnOptionsWithoutStdio) {
  // The reaper comes first, so that only one write lies between the child's start and its report.
  reaperInput ??= startReaper();
  const child = spawn(program, args, { ...options, detached: true });
  const group = child.pid;
  if (group === undefined) return child;
  groups.add(group);
  reportGroups();
  return child.once("close", () => {
    groups.delete(group);
    reportGroups();
  });
}

function reportGroups(): void {
  reaperInput?.write(`${[...groups].join(" ")}\n`);
}

function startReaper(): Socket | undefined {
  const reaper = spawn("/bin/sh", ["-c", SCRIPT, "gatefleet-reaper"], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // If it cannot start, or is killed, the next child starts another.
  const forget = () => (reaperInput = undefined);
  reaper.once("error", forget).once("exit", forget).unref();
  return (reaper.stdin as Socket | undefined)?.on("error", () => {}).unref();
}
