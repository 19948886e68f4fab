import { expect, it } from "vitest";
import { KEY } from "../support/fleet.ts";
import { BROKEN_TILL, openShop } from "../support/shop.ts";

const NOTE = { "README.md": "A till.\n" };
const testsOf = ({ verdicts }) => verdicts.findLast(({ gate }) => gate === "qa").checks[0];

/** Judges some files, and then the same under another message. */
async function judgeTwice(shop, files = NOTE) {
  const first = await shop.judge(files);
  const { git } = shop.repository;
  git(
    "branch",
    "reworded",
    git("commit-tree", "-p", "main", "-m", "Reworded", `${first.head}^{tree}`).trim(),
  );
  return [first, await shop.submit("reworded")];
}

it("does not test the same files twice, unless it is asked to", async () => {
  const shop = await openShop();
  const [first, second] = await judgeTwice(shop);
  expect(second).toMatchObject({ status: "awaiting_user", round: 2 });
  expect(testsOf(second)).toMatchObject({ outcome: "passed", reusedFrom: first.head });
  expect(await shop.runs()).toEqual({ change: 1, base: 1 });

  await shop.fleet.retry(KEY);
  expect(testsOf(await shop.fleet.wait(KEY))).not.toHaveProperty("reusedFrom");
  expect(await shop.runs()).toEqual({ change: 2, base: 2 });
});

it("takes a change's pass for the base's run once it is merged, but holds nothing on its word", async () => {
  const { judge, runs, repository } = await openShop();
  await judge(NOTE);
  repository.commit(NOTE);
  expect((await judge({ "NOTES.md": "More.\n" }, "next")).status).toBe("awaiting_user");
  expect(await runs()).toEqual({ change: 2, base: 1 });
  expect((await judge({ "test/till.test.js": null }, "cheat")).status).toBe("held");
  expect((await runs()).base).toBe(2);
});

it.each([
  ["a failure", {}, { "till.js": BROKEN_TILL }, 2],
  ["tests that are granted a variable", { env: ["HOSTNAME"] }, NOTE, 2],
  ["tests that read the history", { run: "git log -1 && node --test" }, NOTE, 2],
  ["tests that opt out", { reuse: false }, NOTE, 2],
  ["another command", { run: "true" }, NOTE, 2],
  ["another command that opts in", { run: "true", reuse: true }, NOTE, 1],
])("counts the runs of %s", async (_, check, files, count) => {
  const shop = await openShop({ check });
  await judgeTwice(shop, files);
  expect((await shop.runs()).change).toBe(count);
});
