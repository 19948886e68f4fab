import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { githubToken } from "../support/secrets.ts";
import { randomStream } from "./random.ts";
import { createRemote } from "./remote.ts";

/** Each project's repository. */
const PROJECTS = { left: "shared", right: "shared", solo: "own" };
const MAX_CORRECTIONS = 3;

/** Takes out one bug, or rewrites the history without the secret. No two runs make the same commit. */
const AGENT = `if grep -q '"gate":"qa"'; then
  awk '$0 == "bug" && !found++ { next } 1' work.txt > /tmp/work.txt && cp /tmp/work.txt work.txt
else
  git reset --quiet --soft "$GATEFLEET_BASE" && rm settings.txt
fi
od -An -N8 -tx8 /dev/urandom > run.txt`;

function policyOf({ grants, enter }) {
  const command = (stage, line) => ({ ...grants, run: `set -e\n${enter(stage)}\n${line}` });
  return {
    maxCorrections: MAX_CORRECTIONS,
    setup: {
      ...command("setup", "mkdir installed && cp dependencies.txt installed"),
      cacheKey: ["dependencies.txt"],
      cachePaths: ["installed"],
    },
    qa: [
      // This one fails only if the commit was given another commit's setup.
      { name: "build", type: "command", run: "cmp dependencies.txt installed/dependencies.txt" },
      { name: "tests", type: "command", ...command("check", "! grep -x bug work.txt") },
    ],
    secops: [{ name: "secrets", type: "secrets" }],
    agent: { type: "command", ...command("agent", AGENT) },
  };
}

/** The author's commits. A second one is pushed `afterMs` after the first, wherever the gates and the agent are by then. */
function planCommits(random, key, number) {
  const commit = (bugs, afterMs) => ({
    afterMs,
    // Until it is submitted, the agent goes on, and finds the branch moved when it pushes.
    isSubmittedLate: afterMs > 0 && random.chance(0.6),
    via: random.pick(["library", "sql"]),
    files: {
      "work.txt": `task ${key}\nwritten after ${afterMs} ms\n${"bug\n".repeat(bugs)}`,
      ...(random.chance(0.4) && { "dependencies.txt": `for ${key} after ${afterMs} ms\n` }),
      ...(random.chance(0.2) && { "settings.txt": `${githubToken(key)}\n` }),
    },
  });
  // The first task of each project needs a fix, so that even a short run has two that want one fix branch.
  if (number === 1) return [commit(1, 0)];
  if (random.chance(0.04)) return [commit(MAX_CORRECTIONS + 1, 0)];
  const first = commit(random.pick([0, 1, 1, 2]), 0);
  return random.chance(0.3) ? [first, commit(random.between(0, 1), random.between(1, 3000))] : [first];
}

/** Plays the authors of changes to real repositories. A sandboxed agent pushes the fixes. */
export async function openRepositoryTasks({ seed, fleet, folder, traps, authors, signal }) {
  const hooks = { "pre-receive": traps.enter("before-push"), "post-receive": traps.enter("after-push") };
  const files = { "dependencies.txt": "for the base\n" };
  const [remotes, policies] = [{}, {}];
  for (const [id, name] of Object.entries(PROJECTS)) {
    remotes[name] ??= await createRemote(join(folder, `${name}.git`), { files, hooks });
    policies[id] = policyOf(traps);
    await fleet.setProject({ id, repo: remotes[name].path, policy: policies[id] });
  }

  /** The author's push may lose a race with the agent's, and is then made again on top of it. */
  async function push(remote, branch, parent, changes) {
    for (let triesLeft = 5; ; triesLeft--) {
      try {
        return await remote.commit(branch, parent, changes);
      } catch (error) {
        if (triesLeft === 0) throw error;
        await sleep(100);
      }
    }
  }

  /** Plays the task that is number `index`, from 0, until it has passed or is blocked. */
  async function play(index) {
    const projectIds = Object.keys(PROJECTS);
    const [projectId, number] = [
      projectIds[index % projectIds.length],
      Math.floor(index / projectIds.length) + 1,
    ];
    const taskId = `r${number}`;
    const branch = `${projectId}/${taskId}`;
    // Tasks with one number are submitted the same way, so that those of one repository contend for a fix branch.
    const isByCommit = number % 2 === 1;
    const plan = planCommits(randomStream(seed, branch), branch, number);
    for (const { afterMs, isSubmittedLate, via, files: changes } of plan) {
      await sleep(afterMs);
      const commit = await push(
        remotes[PROJECTS[projectId]],
        branch,
        afterMs === 0 ? "main" : branch,
        changes,
      );
      if (isSubmittedLate) await fleet.wait({ projectId, taskId }, { signal });
      const head = isByCommit ? commit : branch;
      await authors.submit(
        { projectId, taskId, head, via },
        { head: commit, branch: isByCommit ? null : branch },
      );
    }
    await fleet.wait({ projectId, taskId }, { signal });
  }

  /** For each project, what its repository holds. */
  async function readRemotes() {
    const read = Object.entries(PROJECTS).map(async ([id, name]) => [id, await remotes[name].read()]);
    return Object.fromEntries(await Promise.all(read));
  }

  return { policies, play, readRemotes };
}
