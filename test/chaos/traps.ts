import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const STAGES = ["setup", "check", "agent", "before-push", "after-push"];

/** The first process to link its worker's pid into an armed trap waits until the trap is removed, or for 30 s. */
const SCRIPT = `here=$(dirname "$0")
echo "$1" >> "$here/entered"
for trap in "$here/$1".*; do
  ln -s "$CHAOS_WORKER_PID" "$trap/worker" 2> /dev/null || continue
  for _ in $(seq 600); do [ -d "$trap" ] || break; sleep 0.05; done
done
`;

/**
 * A trap holds one command or git hook in a stage of a repository task, so that a fault can hit its worker just
 * there. The traps are folders in `folder`, which the sandbox mounts.
 */
export function openTraps(folder) {
  const script = join(folder, "enter.sh");
  mkdirSync(folder);
  writeFileSync(script, SCRIPT);

  /** An empty file that a sandboxed command can append to. Returns its path. */
  function createLog(name) {
    writeFileSync(join(folder, name), "");
    return join(folder, name);
  }

  const entered = createLog("entered");
  let armed = 0;
  return {
    createLog,
    /** What a sandboxed command needs in order to call `enter`'s line. */
    grants: { env: ["CHAOS_WORKER_PID"], mounts: [`${folder}:rw`] },
    /** The shell line that marks a stage. */
    enter: (stage) => `sh '${script}' ${stage}`,
    /** The stage of each call of that line so far. */
    entered: () => readFileSync(entered, "utf8").split("\n").slice(0, -1),
    arm(stage) {
      const trap = join(folder, `${stage}.${++armed}`);
      mkdirSync(trap);
      return {
        caughtPid: () => readdirSync(trap).map((link) => Number(readlinkSync(join(trap, link))))[0],
        release: () => rmSync(trap, { recursive: true, force: true, maxRetries: 5 }),
      };
    },
  };
}
