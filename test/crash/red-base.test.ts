import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { openCluster } from "../support/cluster.ts";
import { makeRepository } from "../support/repository.ts";
import { shopPolicy } from "../support/shop.ts";
import { temporaryFolder } from "../support/temporary.ts";

const TASKS = 50;

it("runs a red base once for fifty tasks, and resumes them all when it is mended, with workers killed on the way", async () => {
  const shared = temporaryFolder();
  const [starts, gate] = [join(shared, "starts"), join(shared, "gate")];
  const repository = makeRepository({ answer: "41\n" });
  // The base's run says that it has started, and then waits for the test.
  const run = `if [ $GATEFLEET_HEAD = ${repository.base} ]; then echo >> ${starts}; until [ -f ${gate} ]; do sleep 0.05; done; fi
    grep -q 42 answer || { echo "not ok 1 - answers"; exit 1; }`;
  const policy = {
    ...shopPolicy({ run, tests: ["checks"], mounts: [`${shared}:rw`] }),
    agent: { type: "external" },
  };
  const { sql, submit, startCli, until } = await openCluster({
    repo: repository.path,
    policy,
    env: { GATE_RESCUE_INTERVAL_SECONDS: "1", GATE_MAX_ATTEMPTS: "10", GATEFLEET_CONCURRENCY: "4" },
  });
  for (let task = 0; task < TASKS; task++)
    await submit(repository.commitOn(`work-${task}`, { [`${task}.txt`]: "new\n" }), `task-${task}`);
  const all = (where) =>
    expect
      .poll(() => sql(`select from engine.v_tasks where ${where} having count(*) = ${TASKS}`), {
        timeout: 150_000,
        interval: 200,
      })
      .toHaveLength(1);
  const kill = ({ child, ended }) => child.kill("SIGKILL") && ended;
  const startsOfBase = () => (existsSync(starts) ? readFileSync(starts, "utf8").length : 0);

  // The worker that runs the base dies while other tasks wait for that run.
  const first = await startCli();
  await until("select from engine.v_tasks where waiting_on like 'a run on the base%'");
  await expect.poll(startsOfBase).toBe(1);
  const [second] = await Promise.all([startCli(), startCli()]);
  await kill(first);
  await expect.poll(startsOfBase).toBe(2);
  writeFileSync(gate, "");
  await all("blocked_origin = 'base'");
  expect(startsOfBase()).toBe(2);
  expect(await sql("select outcome from engine.v_check_runs where tree = 'base'")).toEqual([
    { outcome: "failed" },
  ]);

  const tip = repository.commit({ answer: "42\n" });
  await until("select from engine.v_tasks where status = 'awaiting_user'");
  await kill(second);
  await all(`status = 'awaiting_user' and round = 2 and base_tip = '${tip}'`);
  expect(await sql("select from engine.events where type = 'correction'")).toEqual([]);
}, 420_000);
