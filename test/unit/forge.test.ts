import { describe, expect, it, onTestFinished, vi } from "vitest";
import { parsePolicy } from "../../src/core/policy/validate.ts";
import { gitAuthorization } from "../../src/forge/credentials.ts";
import { FORGES } from "../../src/forge/forges.ts";
import { summaryOf } from "../../src/forge/summary.ts";

describe("a repository's address, which is only computed here", () => {
  it.each([
    ["https://github.com/acme/shop.git", "github", undefined, "https://api.github.com"],
    ["git@github.com:acme/shop.git", "github", undefined, "https://api.github.com"],
    ["ssh://git@ssh.github.com:443/acme/shop", "github", undefined, "https://api.github.com"],
    ["https://acme.ghe.com/acme/shop/", "github", undefined, "https://api.acme.ghe.com"],
    ["https://git.example/acme/shop", "github", undefined, "https://git.example/api/v3"],
    ["git@git.example:acme/shop", "github", "https://hub.example/api/v3/", "https://hub.example/api/v3"],
    [
      "http://git.example:3000/gitea/acme/shop.git",
      "gitea",
      undefined,
      "http://git.example:3000/gitea/api/v1",
    ],
    ["ssh://git@git.example:2222/acme/shop.git", "gitea", undefined, "https://git.example/api/v1"],
  ])("of %s", (repo, type, url, apiUrl) => {
    expect(FORGES[type].addressOf(repo, { type, url })).toMatchObject({ apiUrl, repository: "acme/shop" });
  });

  it.each(["/srv/acme/shop.git", "file:///acme/shop", "https://git.example:3000/shop"])(
    "is not in %s",
    (repo) => {
      expect(() => FORGES.gitea.addressOf(repo, { type: "gitea" })).toThrow(
        "Set forge.url and forge.repository",
      );
    },
  );

  it("decides whether git gets the token", async () => {
    vi.stubEnv("FORGE_TOKEN", "token\r\n");
    onTestFinished(() => vi.unstubAllEnvs());
    const forge = { type: "gitea", url: "https://git.example", tokenEnv: "FORGE_TOKEN" };
    expect(await gitAuthorization("https://git.example/acme/shop", forge)()).toBe(
      `Basic ${btoa("x-access-token:token")}`,
    );
    for (const site of ["https://mirror.example/", "http://git.example/", "git@git.example:"]) {
      expect(gitAuthorization(`${site}acme/shop`, forge)).toBeUndefined();
    }
  });
});

describe("the forge block", () => {
  const app = { id: 7, privateKeyEnv: "KEY" };
  it.each([
    [{ type: "github" }, [], "needs tokenEnv or app"],
    [{ type: "gitea", app }, [], "is for GitHub only"],
    [{ type: "github", app, tokenEnv: "TOKEN" }, [], "keep one of them"],
    [{ type: "github", app, repository: "acme/.." }, [], "must be OWNER/NAME"],
    [{ type: "github", app }, ["KEY"], "one of the worker's own credentials"],
  ])("refuses %j", (forge, env, message) => {
    const qa = [{ name: "tests", type: "command", run: "true", env }];
    expect(() => parsePolicy({ qa, secops: [{ name: "secrets", type: "secrets" }], forge })).toThrow(message);
  });
});

describe("a summary", () => {
  function rejected(findings, change = {}) {
    const checks = [{ name: "tests", outcome: "failed", findings }];
    const verdicts = [{ gate: "qa", round: 1, head: "one", verdict: "changes_requested", checks }];
    return summaryOf({
      projectId: "shop",
      taskId: "pr-1",
      concerns: [],
      waivers: [],
      status: "awaiting_correction",
      head: "one",
      round: 1,
      verdicts,
      ...change,
    });
  }

  it("keeps every part of a finding inside a fence that it cannot close", () => {
    const hostile = "@everyone\r````\n<b>\0";
    const { markdown } = rejected([{ severity: "error", rule: hostile, path: hostile, message: hostile }]);
    const [before, inside, after] = markdown.split(/^`{5}(?:text)?$/m);
    expect(inside.match(/@everyone/g)).toHaveLength(3);
    expect(before + after).not.toMatch(/[@<]/);
    expect(markdown).not.toContain("\0");
  });

  it("stays within GitHub's limit, errors first, and says how many findings it left out", () => {
    const warnings = Array.from({ length: 500 }, () => ({
      severity: "warning",
      rule: "r",
      message: "語`".repeat(5000),
    }));
    const { markdown } = rejected([...warnings, { severity: "error", rule: "r", message: "The one error." }]);
    expect(Buffer.byteLength(markdown)).toBeLessThan(65_000);
    expect(markdown).toMatch(/The one error\.[^]*And 4\d\d more/);
  });

  it("does not hold an earlier commit's findings against one that no gate has seen", () => {
    const blocked = { status: "blocked", blocked: { origin: "policy", reason: "None left." }, head: "two" };
    expect(rejected([{ severity: "error", rule: "r", message: "Old." }], blocked)).toMatchObject({
      state: "failed",
      findings: [],
    });
  });
});
