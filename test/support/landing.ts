import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { openFleet } from "./fleet.ts";
import { makeRepository } from "./repository.ts";
import { temporaryFolder } from "./temporary.ts";

/** Fails for a file `red`, and for two files `NAME.left` and `NAME.right` together. It waits while the mount holds `hold`. */
const scriptOf = (shared) => `while [ -e ${shared}/hold ]; do echo waiting; sleep 0.05; done
[ ! -e red ] || { echo "it is red"; exit 1; }
for left in *.left; do [ ! -e "\${left%.left}.right" ] || { echo "$left clashes"; exit 1; }; done
`;

/** The project `shop` on a bare repository, with a worker. `work` is a clone in which the test makes commits. */
export async function openLanding({ policy, check, worker, ...settings } = {}) {
  const opened = await openFleet({ rescueIntervalSeconds: 1, ...settings });
  const { fleet, sql } = opened;
  const [shared, path] = [temporaryFolder(), temporaryFolder()];
  const work = makeRepository({ "check.sh": scriptOf(shared), "shared.txt": "one\n" });
  work.git("clone", "--quiet", "--bare", work.path, path);
  const remote = (...args) => execFileSync("git", args, { cwd: path, encoding: "utf8" }).trim();
  remote("config", "core.logAllRefUpdates", "always");
  const qa = [{ name: "tests", type: "command", run: "sh check.sh", mounts: [shared], ...check }];
  const project = {
    id: "shop",
    repo: path,
    policy: { qa, secops: [{ name: "secrets", type: "secrets" }], ...policy },
  };
  await fleet.setProject(project);
  const startWorker = () => fleet.startWorker({ concurrency: 3, ...worker });
  const first = await startWorker();
  const key = (taskId) => ({ projectId: "shop", taskId });

  /** Commits on the task's branch, and submits that. */
  async function submit(taskId, files, description) {
    const head = work.commitOn(taskId, files);
    work.git("push", "--quiet", "--force", path, taskId);
    await fleet.submit({ ...key(taskId), head: taskId, description });
    return head;
  }
  const land = async (taskId) => fleet.land({ ...key(taskId), head: (await fleet.status(key(taskId))).head });
  const ends = (...ids) => Promise.all(ids.map((id) => fleet.wait(key(id))));

  return {
    ...opened,
    work,
    remote,
    path,
    project,
    key,
    submit,
    land,
    ends,
    shared,
    startWorker,
    worker: first,
    /** Takes these changes through the gates, and then queues them all before any worker looks. */
    async queue(changes, beforeLanding) {
      const ids = Object.keys(changes);
      for (const id of ids) await submit(id, changes[id]);
      expect((await ends(...ids)).map(({ status }) => status)).toEqual(ids.map(() => "awaiting_user"));
      await first.stop();
      await beforeLanding?.();
      for (const id of ids) await land(id);
      return startWorker();
    },
    /** Someone else pushes to the base. */
    pushToMain(files) {
      work.git("pull", "--quiet", "--ff-only", path, "main");
      const commit = work.commit(files);
      work.git("push", "--quiet", path, "main");
      return commit;
    },
    hold: () => writeFileSync(join(shared, "hold"), ""),
    release: () => rmSync(join(shared, "hold")),
    /** Makes a line the remote's hook, or removes that. */
    hook(name, line) {
      const file = join(path, "hooks", name);
      return line ? writeFileSync(file, `#!/bin/sh\n${line}\n`, { mode: 0o755 }) : rmSync(file);
    },
    files: () =>
      remote("ls-tree", "--name-only", "main")
        .split("\n")
        .filter((name) => !/^(check|shared)\./.test(name)),
    /** Every tip that the base was given. */
    tips: () => {
      const log = join(path, "logs/refs/heads/main");
      return existsSync(log)
        ? [...readFileSync(log, "utf8").matchAll(/^\w+ (\w+)/gm)].map(([, tip]) => tip)
        : [];
    },
    trials: () =>
      sql(
        "select head, outcome from engine.v_check_runs where tree = 'landing' and outcome <> 'broken' order by at",
      ),
    states: async () => (await fleet.queue()).map(({ taskId, state }) => `${taskId} ${state}`),
  };
}
