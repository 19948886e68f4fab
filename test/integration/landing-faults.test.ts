// Faults of the landing queue that the chaos run can meet, each brought about on purpose.
import { expect, it } from "vitest";
import { pass } from "../support/fleet.ts";
import { openLanding } from "../support/landing.ts";

it("finds a bad change although someone else pushes during every second trial", async () => {
  let onTrial = () => {};
  const watch = () => {
    onTrial();
    return pass();
  };
  const qa = [
    { name: "watch", type: "custom" },
    { name: "tests", type: "command", run: "sh check.sh" },
  ];
  const shop = await openLanding({ policy: { qa }, worker: { concurrency: 1, checks: { watch } } });
  await shop.queue({ bad: { "x.right": "" }, a: { a: "" }, b: { b: "" }, c: { c: "" } }, () => {
    shop.pushToMain({ "x.left": "" });
    let trials = 0;
    onTrial = () => ++trials % 2 === 0 && shop.pushToMain({ [`other-${trials}`]: "" });
  });
  await expect
    .poll(async () => (await shop.fleet.status(shop.key("bad"))).status)
    .toBe("awaiting_correction");
  onTrial = () => {};
  expect((await shop.ends("a", "b", "c")).map(({ status }) => status)).toEqual([
    "merged",
    "merged",
    "merged",
  ]);
});
