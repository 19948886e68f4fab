import { expect, it } from "vitest";
import { CUSTOM_POLICY, KEY, latch, openFleet, pass } from "../support/fleet.ts";

const NEWER_POLICIES = {
  "a key": `policy || '{"landing": true}'`,
  "a check's key": `jsonb_set(policy, '{qa,0,shards}', '4')`,
  "a type of check": `jsonb_set(policy, '{secops,0,type}', '"fuzz"')`,
};

/** Sets the project as a newer version would. */
const setNewerPolicy = (sql, policy = NEWER_POLICIES["a key"]) =>
  sql(`insert into engine.rules select 'newer', repo, ${policy} from engine.rules limit 1;
    update engine.projects set rules_id = 'newer' where id = 'shop'`);

it("records a finished result although the project has meanwhile got a newer policy", async () => {
  const { fleet, sql } = await openFleet();
  await fleet.setProject({ id: "shop", policy: CUSTOM_POLICY });
  const [started, result] = [[], latch()];
  await fleet.startWorker({ checks: { tests: () => (started.push(1), result), scan: pass } });
  await fleet.submit({ ...KEY, head: "v1" });
  await expect.poll(() => started).toHaveLength(1);
  await setNewerPolicy(sql);
  result.resolve(pass());
  expect(await fleet.wait(KEY)).toMatchObject({ status: "awaiting_user", round: 1 });
  expect(started).toHaveLength(1);
});

it.each(Object.keys(NEWER_POLICIES))("leaves tasks to its peers if it does not know %s", async (what) => {
  const { fleet, sql, database } = await openFleet();
  for (const id of ["shop", "other"]) await fleet.setProject({ id, policy: CUSTOM_POLICY });
  await setNewerPolicy(sql, NEWER_POLICIES[what]);
  await sql("select engine.submit('shop', 't' || n, 'v1') from generate_series(1, 5) n");
  const ran = [];
  await fleet.startWorker({
    concurrency: 2,
    checks: { tests: ({ projectId }) => (ran.push(projectId), pass()), scan: pass },
  });

  const waiting =
    "select from engine.v_tasks where status = 'awaiting_qa' and waiting_on like 'a worker of a newer version%'";
  await expect.poll(() => sql(waiting)).toHaveLength(5);
  expect((await fleet.status({ ...KEY, taskId: "t1" })).waitingOn).toMatch(
    /landing|qa\.0: .*shards|secops\.0\.type/,
  );
  await fleet.submit({ ...KEY, projectId: "other", head: "v1" });
  expect((await fleet.wait({ ...KEY, projectId: "other" })).status).toBe("awaiting_user");
  expect(ran).toEqual(["other"]);
  expect(await fleet.rescue()).toEqual({ rescued: [], requeued: 0, problems: [] });
  expect(await fleet.listProjects()).toHaveLength(2);

  // The first process keeps what it has read. One that starts now stands for a version which knows the policy.
  await sql("update engine.rules set policy = (select policy from engine.rules where id <> 'newer')");
  await (await openFleet({ database })).fleet.startWorker({ checks: { tests: pass, scan: pass } });
  await expect.poll(() => sql("select from engine.v_tasks where status = 'awaiting_user'")).toHaveLength(6);
  expect(ran).toEqual(["other"]);
});
