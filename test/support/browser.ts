import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { createSignInLink } from "../../src/cli/sign-in.ts";
import { KEY } from "./fleet.ts";
import { EXTERNAL_POLICY, SCENE_SETTINGS } from "./scenes.ts";
import { openServer } from "./server.ts";

/**
 * Starts Chromium for a suite. The function that it returns opens a signed-in page on a new fleet with one task.
 * The test fails if the page throws, breaks its CSP or asks another host for anything.
 */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
    });
  });
  afterAll(() => browser?.close());

  return async ({ role = "admin", policy = EXTERNAL_POLICY, ...options } = {}) => {
    const opened = await openServer(SCENE_SETTINGS);
    await opened.fleet.setProject({ id: "shop", policy });
    await opened.fleet.submit({ ...KEY, head: "v1" });
    const context = await browser.newContext({ baseURL: opened.url, ...options });
    const page = await context.newPage();
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(opened.url) || faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto((await createSignInLink(opened.app, opened.server.port, { role, name: "on call" })).url);
    await page.getByRole("heading", { name: "Inbox" }).waitFor();
    const shows = (text, selector = "main") =>
      expect.poll(() => page.locator(selector).innerText(), { interval: 100 }).toContain(text);
    return { ...opened, page, context, shows };
  };
}
