import { expect, it } from "vitest";
import { gatefleet } from "../support/cli.ts";
import { verdictsOf } from "../support/fleet.ts";

it("takes a faulty change through both rejections and a worker's death, whatever DATABASE_URL says", async () => {
  const { code, json, stderr } = await gatefleet(["demo", "--json"], { env: { DATABASE_URL: "not a URL" } });
  expect(code).toBe(0);
  expect(verdictsOf(json)).toEqual([
    "1 qa changes_requested",
    "2 qa approved",
    "2 secops changes_requested",
    "3 qa approved",
    "3 secops approved",
  ]);
  const [, pid] = /kill -9 (\d+)/.exec(stderr);
  expect(stderr).toMatch(new RegExp(`Taken over: \\S+-${pid}-\\S+ died`));
  expect(json).toMatchObject({ taskId: "discounts", status: "merged" });
  expect(stderr).toMatch(
    /kill -9 \d+, while it tests the two.*clashes with task discounts.*The agent made.*Landed as/s,
  );
  expect(stderr + JSON.stringify(json)).not.toContain("ghp_");
});
