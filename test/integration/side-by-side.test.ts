import { describe, expect, it } from "vitest";
import { KEY } from "../support/fleet.ts";
import { hasSandbox } from "../support/programs.ts";
import { openShop } from "../support/shop.ts";
import { uniqueSleep } from "../support/workspaces.ts";

const command = (name, run, fields) => ({ name, type: "command", run, ...fields });

async function start(qa, files = { "README.md": "A till.\n" }) {
  const shop = await openShop({ policy: { qa, baseFailures: "reject" } });
  shop.repository.commitOn("work", files);
  await shop.fleet.submit({ ...KEY, head: "work" });
  const printed = async () =>
    Object.fromEntries((await shop.fleet.logs(KEY)).map(({ name, output }) => [name, output]));
  return { ...shop, printed };
}

describe.runIf(hasSandbox)("a gate's checks", () => {
  it("run side by side as far as the slots go, and keep what they printed when the task is cancelled", async () => {
    const { sleep, count } = uniqueSleep();
    const run = `echo begun; printf half; ${sleep}`;
    const { fleet, printed } = await start(["a", "b", "c", "d"].map((name) => command(name, run)));
    const logs = Object.fromEntries(["a", "b", "c"].map((name) => [name, `$ ${run}\nbegun\n`]));
    await expect.poll(printed).toEqual(logs);
    expect(count()).toBe(3);
    await fleet.cancel(KEY);
    await expect.poll(count).toBe(0);
    expect(await printed()).toEqual(logs);
  });

  it("end at once when one with failFast fails", async () => {
    const { sleep, count } = uniqueSleep();
    const { fleet, printed } = await start([
      command("slow", `echo begun; ${sleep}`),
      command("lint", "sleep 1; echo wrong; exit 1", { failFast: true }),
    ]);
    const { status, verdicts } = await fleet.wait(KEY);
    expect([status, count()]).toEqual(["awaiting_correction", 0]);
    expect(verdicts[0].checks).toMatchObject([
      { name: "slow", outcome: "skipped", reason: expect.stringContaining("failFast") },
      { name: "lint", outcome: "failed" },
    ]);
    expect((await printed()).lint).toContain("wrong");
  });

  it("mask what they print while they run", async () => {
    const token = `ghp_${"aB3dE5gH7jK9".repeat(3)}`;
    const { fleet, printed } = await start([command("a", `cat key.txt; ${uniqueSleep().sleep}`)], {
      "key.txt": `token ${token}\n`,
    });
    await expect.poll(async () => (await printed()).a).toContain("token [masked]");
    await fleet.cancel(KEY);
  });
});
