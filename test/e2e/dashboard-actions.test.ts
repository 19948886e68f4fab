// No click and no typed reason may act on something that the person has not seen.
import { describe, expect, it } from "vitest";
import { useBrowser } from "../support/browser.ts";
import { KEY } from "../support/fleet.ts";
import { has } from "../support/programs.ts";
import { awaitApproval, SCENE_WORKER } from "../support/scenes.ts";

describe.runIf(has("chromium"))("the dashboard's actions", () => {
  const open = useBrowser();

  it("ignore a click on a button that has just slid under the pointer", async () => {
    const { page, fleet } = await open();
    await fleet.startWorker(SCENE_WORKER);
    const first = await awaitApproval(fleet, { projectId: "one", taskId: "1" });
    const second = await awaitApproval(fleet, { projectId: "two", taskId: "1" });
    const buttonOf = ({ id }) => page.locator(`#approval-${id}`).getByRole("button", { name: "Approve" });
    await buttonOf(second).waitFor();
    const posts = [];
    page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
    // The second click must follow the page's change at once, however busy this machine is.
    await page.evaluate(() => (document.defaultView.setTimeout = () => 0));
    await page.evaluate(() =>
      document.querySelectorAll("button").forEach((button) => (button.ariaDisabled = null)),
    );

    const place = await buttonOf(first).boundingBox();
    const click = () => page.mouse.click(place.x + 10, place.y + 10);
    await click();
    await buttonOf(first).waitFor({ state: "detached" });
    expect(await buttonOf(second).boundingBox()).toEqual(place);
    await click();
    expect(await page.locator("form[aria-busy]").count()).toBe(0);
    expect(posts).toEqual([expect.stringContaining(first.id)]);
    expect(await fleet.approvals()).toMatchObject([{ id: second.id }]);

    await page.reload();
    await buttonOf(second).click();
    await expect.poll(() => fleet.approvals()).toEqual([]);
  });

  it.each(["retry", "cancel", "override"])(
    "refuse an open %s form once there is a new commit",
    async (action) => {
      const { page, shows, fleet } = await open();
      if (action === "retry") await fleet.cancel(KEY);
      await page.goto("/tasks/shop/42");
      await page.locator(`#${action} summary`).click();
      await page.locator(`#${action} textarea`).fill("For v1.");
      await fleet.submit({ ...KEY, head: "v2" });
      if (action === "retry") await fleet.cancel(KEY);
      const before = await fleet.status(KEY);
      await shows("The task has moved on since you opened this", `#${action}`);
      await page.locator(`#${action} button`).click();
      await shows("is at v2, not v1", "#notice");
      expect(await fleet.status(KEY)).toEqual(before);
      expect(await page.locator(`#${action} textarea`).inputValue()).toBe("For v1.");
    },
  );

  it("take a reason out of a closed form when a new commit arrives, and show it", async () => {
    const { page, shows, fleet } = await open();
    await page.goto("/tasks/shop/42");
    await page.locator("#override summary").click();
    await page.locator("#override textarea").fill("I have read v1.");
    await page.keyboard.press("Escape");
    await fleet.submit({ ...KEY, head: "v2" });
    await shows("I have read v1.", "#notices");
    await shows("Override, for v1 in round 1", ".draft");
    await page.locator("#override summary").click();
    await shows("Waive QA for v2", "#override");
    expect(await page.locator("#override textarea").inputValue()).toBe("");
  });

  it("show a reason whose command someone else has answered", async () => {
    const { page, shows, fleet } = await open();
    await fleet.startWorker(SCENE_WORKER);
    const { id } = await awaitApproval(fleet, { projectId: "one", taskId: "1" });
    await page.getByLabel("Reason").fill("That reads too much.");
    await fleet.deny({ id });
    await shows("That reads too much.", "#notices");
  });

  it("show a waived pass as one, and withdraw the waiver by Retry", async () => {
    const { page, shows, fleet } = await open();
    for (const reason of ["CI is down.", "So is the audit."])
      await fleet.override({ ...KEY, head: "v1", reason });
    await shows("Passed by waiver", "#doubtful");
    await page.getByRole("link", { name: "shop/42" }).click();
    await shows("Never ran: ci.", "#waivers");
    expect(await page.locator("#actions summary").allInnerTexts()).toEqual([
      "Reject",
      "Retry",
      "Cancel task",
    ]);
    await page.locator("#retry summary").click();
    await shows("That withdraws the waiver", "#retry");
    await page.locator("#retry button").click();
    await shows("In QA", "h1");
    expect(await fleet.status(KEY)).toMatchObject({ round: 2, waivers: [] });
  });
});
