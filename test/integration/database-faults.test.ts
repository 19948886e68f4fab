import { expect, it, onTestFinished } from "vitest";
import { Database } from "../../db/connect.ts";
import { isUnavailable } from "../../db/errors.ts";
import { makeDatabase } from "../support/database.ts";
import { CUSTOM_POLICY, KEY, openFleet, pass, verdictsOf } from "../support/fleet.ts";

it.each(["checked", "verdict"])(
  "writes the event %s again after a statement_timeout, and runs nothing twice",
  async (type) => {
    const { fleet: first, database, sql } = await openFleet();
    const qa = [{ name: "lint", type: "custom" }, ...CUSTOM_POLICY.qa];
    await first.setProject({ id: "shop", policy: { ...CUSTOM_POLICY, qa } });
    // The first four writes of such an event are cancelled, with the code of a time-out. A sequence is never rolled back.
    await sql(`
    create sequence writes;
    create function cancel_write() returns trigger language plpgsql as $$ begin
      if nextval('writes') <= 4 then perform pg_cancel_backend(pg_backend_pid()), pg_sleep(30); end if;
      return new;
    end $$;
    create trigger cancel_write before insert on engine.events for each row when (new.type = '${type}') execute function cancel_write()`);
    const { fleet } = await openFleet({ database });
    const ran = [];
    const check = (name) => () => (ran.push(name), pass());
    await fleet.startWorker({ checks: { lint: check("lint"), tests: check("tests"), scan: check("scan") } });
    await fleet.submit({ ...KEY, head: "v1" });
    expect(verdictsOf(await fleet.wait(KEY))).toEqual(["1 qa approved", "1 secops approved"]);
    expect(ran).toEqual(["lint", "tests", "scan"]);
    expect((await fleet.events(KEY)).filter((event) => event.type === "deferred")).toEqual([]);
  },
);

it("takes a statement_timeout for the database's trouble, and a TypeError in the driver for our own", async () => {
  const db = new Database((await makeDatabase()).url);
  onTestFinished(() => db.close());
  const slow = db.transaction((tx) => tx.executeSql("select pg_sleep(30)"), ["statement_timeout = 20"]);
  expect(isUnavailable(await slow.catch((error) => error))).toBe(true);
  const failure = await db.executeSql("select $1::jsonb", [{ size: 1n }]).catch((error) => error);
  expect(failure).toBeInstanceOf(TypeError);
});
