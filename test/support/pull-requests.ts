import { pino } from "pino";
import { expect, onTestFinished, vi } from "vitest";
import { openApp } from "../../src/app.ts";
import { readConfig } from "../../src/config.ts";
import { forgeWebhooks } from "../../src/http/forge-webhooks.ts";
import { syncPullRequests } from "../../src/operations/sync-pull-requests.ts";
import { CUSTOM_POLICY, openFleet, pass } from "./fleet.ts";
import { REPOSITORY, signedByGithub, startGithub, TOKENS, WEBHOOK_SECRET } from "./github.ts";

export const APP = { tokenEnv: undefined, app: { id: 7, privateKeyEnv: "FORGE_KEY" } };

/** The project `shop` on a local GitHub. No worker runs until `work` is called. */
export async function openGithubProject({ forge = {}, policy = {}, config = {} } = {}) {
  const github = await startGithub();
  const env = { FORGE_TOKEN: TOKENS.bot, FORGE_KEY: github.privateKey, FORGE_SECRET: WEBHOOK_SECRET };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());

  const opened = await openFleet({ publicUrl: "https://gates.example/" });
  const { fleet, database, home, logs, sql } = opened;
  const block = {
    type: "github",
    url: github.url,
    tokenEnv: "FORGE_TOKEN",
    webhookSecretEnv: "FORGE_SECRET",
    ...forge,
  };
  const project = { id: "shop", repo: github.repo, policy: { ...CUSTOM_POLICY, forge: block, ...policy } };
  await fleet.setProject(project);

  const logger = pino({}, { write: (line) => logs.push(JSON.parse(line)) });
  const app = await openApp({ ...readConfig({}), databaseUrl: database.url, home, ...config }, logger);
  onTestFinished(() => app.close());
  const webhooks = forgeWebhooks(app);
  const post = (init, type = "github") => webhooks.request(`/webhooks/${type}`, init);

  /** Returns the answer's status. */
  async function sendEvent(event, fields) {
    const payload = { ...fields, repository: { full_name: REPOSITORY }, sender: { login: "author" } };
    return (await post(signedByGithub(JSON.stringify(payload), event))).status;
  }

  async function send(action, number) {
    expect(await sendEvent("pull_request", { action, pull_request: { number } })).toBe(202);
  }

  /** Waits until no gate is left to run and nothing is left to send. */
  const settled = () =>
    expect
      .poll(() =>
        sql(`select last_error from engine.deliveries where state <> 'delivered'
          union all select gate from engine.gate_states`),
      )
      .toEqual([]);

  return {
    ...opened,
    github,
    env,
    project,
    post,
    send,
    sendEvent,
    rerun: (head, { event = "check_run", name = "gatefleet/shop/main" } = {}) =>
      sendEvent(event, { action: "rerequested", [event]: { head_sha: head, name } }),
    settled,
    tell: (action, number) => send(action, number).then(settled),
    sync: (signal = new AbortController().signal) => syncPullRequests(app, signal),
    work: (checks = {}) =>
      fleet.startWorker({ concurrency: 4, checks: { tests: pass, scan: pass, ...checks } }),
  };
}
