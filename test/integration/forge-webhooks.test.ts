import { createRequire } from "node:module";
import { describe, expect, it, vi } from "vitest";
import { latch } from "../support/fleet.ts";
import { REPOSITORY, signedByGithub } from "../support/github.ts";
import { openGithubProject } from "../support/pull-requests.ts";

const EVENTS = createRequire(import.meta.url)("@octokit/webhooks-examples");
const PULL_EVENTS = EVENTS.find(({ name }) => name === "pull_request").examples;
const OPENED = JSON.stringify(PULL_EVENTS.find(({ action }) => action === "opened"));
const FORM = "application/x-www-form-urlencoded";

describe("GitHub's example payloads", () => {
  it("are all accepted, and only those that can change a task are queued", async () => {
    const { post, sql } = await openGithubProject();
    const queued = new Set();
    for (const { name, examples } of EVENTS) {
      for (const example of examples) {
        const { status } = await post(signedByGithub(JSON.stringify(example), name));
        expect([200, 202]).toContain(status);
        if (status === 202) queued.add(`${name}.${example.action}`);
      }
    }
    expect(queued).toEqual(
      new Set(["opened", "closed", "reopened", "synchronize"].map((one) => `pull_request.${one}`)).add(
        "pull_request_review.submitted",
      ),
    );
    expect(await sql("select distinct task_id from engine.deliveries")).toEqual([{ task_id: "pr-2" }]);
  });

  it("name a merge group by its commit", async () => {
    const { post } = await openGithubProject();
    const [example] = EVENTS.find(({ name }) => name === "merge_group").examples;
    const body = JSON.stringify({ ...example, repository: { full_name: REPOSITORY } });
    expect((await (await post(signedByGithub(body, "merge_group"))).json()).tasks).toEqual([
      { projectId: "shop", taskId: `merge-group-${example.merge_group.head_sha}` },
    ]);
    const malformed = body.replace(example.merge_group.head_sha, "--all");
    expect((await post(signedByGithub(malformed, "merge_group"))).status).toBe(400);
  });

  it("open one round at the real tip, whatever commit and state they name", async () => {
    const { github, fleet, post, work, settled } = await openGithubProject();
    await github.api("POST", "/issues", { title: "Takes number 1" });
    const { head, key } = await github.open("changes", { "a.js": "1" });
    await work();
    await Promise.all(PULL_EVENTS.map((example) => post(signedByGithub(JSON.stringify(example)))));
    await settled();
    expect(await fleet.status(key)).toMatchObject({ head, round: 1, status: "awaiting_user" });
  });

  it("are read as the API's pull requests, too", async () => {
    const { github, sync, sql, logs } = await openGithubProject();
    const pulls = PULL_EVENTS.map((example, index) => ({ ...example.pull_request, number: index + 1 }));
    github.intercept = ({ url }) =>
      Response.json(pulls.filter(({ state }) => url.includes(`state=${state}`)));
    await sync();
    expect(logs.filter(({ level }) => level >= 40)).toEqual([]);
    expect(await sql("select from engine.deliveries")).toHaveLength(
      pulls.filter(({ state }) => state === "open").length,
    );
  });
});

describe("the webhook routes", () => {
  it("take a form, and a repository's name in any case", async () => {
    const { post } = await openGithubProject();
    const body = new URLSearchParams({ payload: OPENED.replaceAll(REPOSITORY, REPOSITORY.toLowerCase()) });
    const response = await post(signedByGithub(String(body), "pull_request", FORM));
    expect(await response.json()).toEqual({ tasks: [{ projectId: "shop", taskId: "pr-2" }] });
  });

  it("answer before a slow fetch ends", async () => {
    const { github, fleet, send, work, settled } = await openGithubProject();
    const { number, key } = await github.open("feature", { "a.js": "1" });
    const [fetching, released] = [latch(), latch()];
    github.intercept = (_, path) => path.includes(".git/") && (fetching.resolve(), released);
    await work();
    await send("opened", number);
    await fetching;
    await send("edited", number);
    released.resolve();
    await settled();
    expect((await fleet.status(key)).status).toBe("awaiting_user");
  });

  it("refuse what is unsigned or malformed with a problem document, and record nothing", async () => {
    const { post, sql } = await openGithubProject();
    const signed = signedByGithub(OPENED);
    const withHeader = (name, value) => ({ ...signed, headers: { ...signed.headers, [name]: value } });
    const about = (number) => JSON.stringify({ ...JSON.parse(OPENED), pull_request: { number } });
    const cases = [
      [403, { method: "POST" }],
      [403, { ...signed, body: `${OPENED} ` }],
      [403, withHeader("x-hub-signature-256", "sha256=abc")],
      [403, withHeader("x-hub-signature-256", `sha256=${"é".repeat(64)}`)],
      [403, withHeader("x-gitea-signature", signed.headers["x-hub-signature-256"]), "gitea"],
      [400, withHeader("x-github-event", "")],
      ...["", "{", "null", "[]", Buffer.from([0xff, 0]), ...[0, -1, 1.5, 1e30, "2/../3"].map(about)].map(
        (body) => [400, signedByGithub(body)],
      ),
      [400, signedByGithub("payload=%E0%A4%A", "pull_request", FORM)],
      [413, signedByGithub(" ".repeat(5 * 2 ** 20 + 1))],
    ];
    for (const [status, init, type] of cases) {
      const response = await post(init, type);
      expect(response.headers.get("content-type")).toContain("application/problem+json");
      expect([response.status, await response.json()]).toMatchObject([
        status,
        { status, detail: expect.any(String) },
      ]);
    }
    expect(await sql("select from engine.deliveries")).toEqual([]);
  });

  it("let a secret speak only for its own project, and an unset one for none", async () => {
    const { fleet, project, post, logs } = await openGithubProject();
    const forge = { ...project.policy.forge, webhookSecretEnv: "OTHER_SECRET" };
    await fleet.setProject({ ...project, id: "other", policy: { ...project.policy, forge } });
    vi.stubEnv("OTHER_SECRET", "another");
    expect((await (await post(signedByGithub(OPENED))).json()).tasks).toMatchObject([{ projectId: "shop" }]);
    const elsewhere = await post(signedByGithub(OPENED.replaceAll(REPOSITORY, "Codertocat/Other")));
    expect(await elsewhere.json()).toEqual({ tasks: [] });
    vi.stubEnv("FORGE_SECRET", "");
    expect((await post(signedByGithub(OPENED))).status).toBe(403);
    expect(logs.at(-1).msg).toContain("FORGE_SECRET");
  });
});
