import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { randomStream } from "../random.ts";
import { createRemote } from "../remote.ts";

/** Each project is named for its method. The authors of the second call `land` themselves. */
export const PROJECTS = { merge: { auto: true }, squash: { auto: false } };

/** It stays at the files that each base began with. */
export const OLD_BRANCH = "old";

/** Fails for two files `NAME.left` and `NAME.right` together. A pass appends the id of the files' tree to the ledger. */
const checkOf = (enter, ledger) => `set -e
if git log -1 --format=%B | grep -q ^Gatefleet-Task; then ${enter("trial")}; fi
for left in *.left; do [ ! -e "\${left%.left}.right" ] || { echo "$left clashes"; exit 1; }; done
git add --all
git write-tree >> '${ledger}'`;

/** The projects and their remotes, and someone else who pushes to each base every few seconds. */
export async function openBases({ seed, fleet, folder, traps, signal }) {
  const [ledger, refusing] = [traps.createLog("passed"), join(folder, "refusing")];
  const hooks = {
    "pre-receive": `[ ! -e '${refusing}' ] || { echo Not now >&2; exit 1; }\n${traps.enter("push-received")}`,
    // Unlike the other two, this hook also runs for the commits that this process makes.
    "reference-transaction": `[ "$1" != prepared ] || [ -z "$CHAOS_WORKER_PID" ] || ${traps.enter("ref-locked")}`,
    "post-receive": traps.enter("after-push"),
  };
  const [remotes, foreign] = [{}, {}];
  for (const [id, { auto }] of Object.entries(PROJECTS)) {
    remotes[id] = await createRemote(join(folder, `${id}.git`), { files: { base: "base\n" }, hooks });
    await remotes[id].commit(OLD_BRANCH, "main", {});
    foreign[id] = [];
    const qa = [{ name: "tests", type: "command", ...traps.grants, run: checkOf(traps.enter, ledger) }];
    const policy = {
      qa,
      secops: [{ name: "secrets", type: "secrets" }],
      land: { auto, method: id, batch: 12 },
    };
    await fleet.setProject({
      id,
      repo: remotes[id].path,
      policy: { ...policy, agent: { type: "external" } },
    });
  }

  let tries = 0;
  /** Says whether it got through. It does not while a worker's push holds the ref's lock, or wins the race. */
  async function pushForeign(id) {
    const name = `foreign-${++tries}`;
    const commit = await remotes[id].commit("main", "main", { [name]: `${name}\n` }).catch(() => undefined);
    if (commit) foreign[id].push(commit);
    return commit !== undefined;
  }

  const reading = new AbortController();
  const stopped = AbortSignal.any([signal, reading.signal]);
  const pushers = Object.keys(PROJECTS).map(async (id) => {
    const random = randomStream(seed, `foreign ${id}`);
    const pause = () => sleep(random.between(1000, 12_000), true, { signal: stopped }).catch(() => false);
    // No queue can land on a base that moves faster than a trial takes, as this one would on a slow machine.
    const hasHadTwoTurns = () =>
      remotes[id]
        .readTips()
        .slice(-2)
        .every((tip) => foreign[id].includes(tip));
    while (await pause()) if (!hasHadTwoTurns()) await pushForeign(id);
  });

  /** Stops the foreign pushes, and reads each base and the ledger. */
  async function read() {
    reading.abort();
    await Promise.all(pushers);
    const bases = {};
    for (const [id, remote] of Object.entries(remotes))
      bases[id] = { tips: remote.readTips(), commits: await remote.readHistory(), foreign: foreign[id] };
    return { bases, passedTrees: readFileSync(ledger, "utf8").split("\n").slice(0, -1) };
  }

  return {
    remotes,
    pushForeign,
    read,
    refusePushes: () => writeFileSync(refusing, ""),
    allowPushes: () => rmSync(refusing, { force: true }),
  };
}
