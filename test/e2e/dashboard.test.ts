import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { useBrowser } from "../support/browser.ts";
import { CUSTOM_POLICY, KEY, pass } from "../support/fleet.ts";
import { has } from "../support/programs.ts";
import { awaitApproval, failDelivery, SCENE_WORKER } from "../support/scenes.ts";
import { makeRepository } from "../support/repository.ts";
import { BROKEN_TILL, SHOP_FILES, shopPolicy, testAdds } from "../support/shop.ts";

const MARKUP = `</pre><img src=x onerror="window.ran=1"><script>window.ran=1</script>'"`;

describe.runIf(has("chromium"))("the dashboard", () => {
  const open = useBrowser();

  it("signs in by link or token, shows a viewer no buttons, and signs out", async () => {
    const { page, shows, as, url, sql } = await open({ role: "viewer" });
    expect(page.url()).toBe(`${url}/`);
    await page.getByRole("link", { name: "See all tasks" }).click();
    await page.getByRole("link", { name: "shop/42" }).click();
    await shows("Round 1");
    expect(await page.locator("main form").count()).toBe(0);
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByLabel("Token").fill((await as("admin")).token);
    expect(await sql("select from engine.tokens where kind = 'session'")).toEqual([]);
    await page.keyboard.press("Enter");
    await shows("Override");
  });

  it("shows findings, logs and descriptions that hold HTML as text, and fits a phone", async () => {
    const { page, shows, fleet } = await open({
      policy: CUSTOM_POLICY,
      viewport: { width: 360, height: 700 },
    });
    const finding = { rule: MARKUP, severity: "error", message: `${MARKUP}${"w".repeat(300)}`, path: MARKUP };
    const tests = ({ log }) => (log(`\x1b[31mprinted ${MARKUP}`), { outcome: "failed", findings: [finding] });
    await fleet.submit({ ...KEY, head: "<b>v2</b>", description: `meant ${MARKUP}` });
    await fleet.startWorker({ checks: { tests, scan: pass } });
    await fleet.wait(KEY);
    await page.goto("/tasks/shop/42");
    await page.locator("#logs-2 summary").click();
    for (const text of [`printed ${MARKUP}`, `meant ${MARKUP}`, finding.message, "<b>v2</b>"])
      await shows(text);
    expect(await page.locator("main img, main script, main b").count()).toBe(0);
    expect(await page.evaluate("window.ran")).toBeUndefined();
    for (const [path, text] of [
      ["/tasks/shop/42", "requested changes"],
      ["/", "Nothing needs a person"],
      ["/queue", "Nothing is waiting to land"],
      ["/tasks", "1 in all"],
      ["/fleet", "gate-qa"],
    ]) {
      await page.goto(path);
      await shows(text);
      expect(await page.evaluate("document.documentElement.scrollWidth"), path).toBe(360);
    }
  });

  it("updates live around typing and folds, and overrides, cancels and retries", async () => {
    const { page, shows, fleet } = await open();
    await page.goto("/tasks/shop/42");
    await shows("Nothing was printed");
    await page.getByText("Override", { exact: true }).press("Enter");
    await page.keyboard.press("Tab");
    await page.keyboard.type("CI is ");
    await fleet.startWorker();
    await shows('the external check "ci"');
    await page.keyboard.type("down.");
    await page.keyboard.press("Control+Enter");
    await shows("In SecOps", "h1");
    expect((await fleet.status(KEY)).verdicts).toMatchObject([
      { head: "v1", note: expect.stringMatching(/on call.*CI is down\./) },
    ]);

    for (const [action, status] of [
      ["cancel", "Cancelled"],
      ["retry", "Round 2"],
    ]) {
      await page.locator(`#${action} summary`).click();
      await page.locator(`#${action} button`).click();
      await shows(status);
    }
    expect(await page.locator(".draft").count()).toBe(0);
  });

  it("accepts a held commit with no reason, and rejects one only with a reason", async () => {
    const { page, shows, fleet } = await open();
    const repository = makeRepository(SHOP_FILES);
    repository.commitOn("work", { "till.js": BROKEN_TILL, "test/till.test.js": testAdds(-1) });
    await fleet.setProject({ id: "till", repo: repository.path, policy: shopPolicy() });
    await fleet.startWorker();
    const key = { projectId: "till", taskId: "1" };
    await fleet.submit({ ...key, head: "work" });
    await page.goto("/tasks/till/1");
    await shows("It passed on the base.");

    await page.locator("#accept summary").click();
    await page.locator("#accept button").click();
    await expect
      .poll(() => fleet.status(key))
      .toMatchObject({ acceptedBy: expect.stringContaining("on call") });
    await expect.poll(() => page.locator("#accept").count()).toBe(0);
    await page.locator("#reject summary").click();
    expect(await page.locator("#reject [name=reason]:invalid").count()).toBe(1);
    await page.locator("#reject").getByLabel("Reason").fill("Totals must not change");
    await page.locator("#reject button").click();
    await expect
      .poll(() => fleet.status(key))
      .toMatchObject({
        status: "awaiting_correction",
        correction: { reason: expect.stringContaining("Totals must") },
      });
  });

  it("approves, denies and sends again", async () => {
    const { page, shows, fleet } = await open();
    await fleet.startWorker(SCENE_WORKER);
    for (const [button, approved] of [
      ["Approve", true],
      ["Deny", false],
    ]) {
      const key = { projectId: button, taskId: "1" };
      const { id } = await awaitApproval(fleet, key, "echo '<i>hello'");
      const card = page.locator(`#approval-${id}`);
      await shows("echo '<i>hello'", `#approval-${id}`);
      await card.getByLabel("Reason").pressSequentially("Seen.\n");
      await card.getByRole("button", { name: button }).click();
      await fleet.wait(key);
      expect((await fleet.events(key)).find(({ type }) => type === "answered").data).toMatchObject({
        approved,
        reason: "Seen.",
      });
    }
    const receiver = await failDelivery(fleet, { projectId: "hooks", taskId: "1" });
    await page.getByRole("link", { name: "Fleet", exact: true }).click();
    await shows("503");
    expect(await page.content()).not.toContain("hook-path");
    receiver.status = 200;
    await page.getByRole("button", { name: "Send again" }).click();
    await shows("Every notification has been delivered.");
  });

  it("refuses another site's posts though they carry the cookie, and will not be framed", async () => {
    const { context, url, fleet } = await open();
    const target = `${url}/v1/projects/shop/tasks/42/cancel`;
    // Another port of the same host is the hard case: SameSite lets the cookie through.
    const site = createServer((_, response) =>
      response
        .setHeader("content-type", "text/html")
        .end(
          `<form method="post" action="${target}"><button>Go</button></form><iframe src="${url}/"></iframe>`,
        ),
    );
    await once(site.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => site.close().closeAllConnections());
    const other = await context.newPage();
    await other.goto(`http://127.0.0.1:${site.address().port}/`);
    expect(other.frames()[1].url()).not.toContain(url);
    const send = (init) =>
      other.evaluate(
        ([to, more]) =>
          fetch(to, { method: "POST", credentials: "include", ...more }).then(
            () => "sent",
            () => "stopped",
          ),
        [target, init],
      );
    expect(await send({ mode: "no-cors" })).toBe("sent");
    expect(await send({ headers: { "x-requested-with": "gatefleet" } })).toBe("stopped");
    const [response] = await Promise.all([other.waitForResponse(target), other.getByRole("button").click()]);
    expect(response.status()).toBe(403);
    expect((await fleet.status(KEY)).status).toBe("awaiting_qa");
  });

  it("keeps what it shows, and says so, while the server is away", async () => {
    const { page, shows, server } = await open({ timezoneId: "Asia/Tokyo" });
    await page.clock.setFixedTime(new Date("2030-01-02T03:04:05+09:00"));
    await page.waitForResponse("/");
    await page.route(
      "/",
      async (route) => {
        await page.clock.setFixedTime(new Date("2030-01-02T09:00:00+09:00"));
        await server.stop(0);
        await route.continue();
      },
      { times: 1 },
    );
    await shows(
      `Not updated since ${await page.evaluate("new Date(2030, 0, 2, 3, 4, 5).toLocaleString()")}`,
      "#offline",
    );
    await shows("Nothing needs a person");
  });
});
