import { parseAddress } from "../api/address.ts";
import { ApiClient, type ApiLimits } from "../api/client.ts";
import { putComment } from "../api/comment.ts";
import { putCommitStatus } from "../api/commit-status.ts";
import { readToken } from "../api/credentials.ts";
import { listPullRequests, readPullRequest, setState } from "../api/pulls.ts";
import { listApprovers } from "../api/reviews.ts";
import { hmacVerifier, readEvent } from "../api/webhook.ts";
import type { Forge } from "../forge.ts";
import { readApp } from "./app.ts";
import { putCheckRun } from "./check-run.ts";
import { EVENTS } from "./events.ts";
import { listMergeQueue } from "./merge-queue.ts";

const LIMITS: ApiLimits = {
  pageSize: { parameter: "per_page", items: 100 },
  // GitHub asks for a second between writes when there are many, and allows 80 in a minute: the burst and 60 more.
  writePace: { burst: 20, intervalMs: 1000 },
};
/** GitHub's own servers have their API on a separate host. An Enterprise Server has it under /api/v3. */
const CLOUD_HOST = /^(?:api\.|www\.|ssh\.)?(github\.com|[\w-]+\.ghe\.com)$/;

export const github: Forge = {
  name: "GitHub",
  pullRequestPath: "pull",
  addressOf(repo, settings) {
    const address = parseAddress(repo, settings, "/api/v3");
    const host = CLOUD_HOST.exec(new URL(address.homeUrl).host)?.[1];
    return host ? { ...address, homeUrl: `https://${host}`, apiUrl: `https://api.${host}` } : address;
  },

  open(repo, settings, signal) {
    const address = github.addressOf(repo, settings);
    const credentials = settings.app ? readApp(address, settings.app) : readToken(address, settings);
    const client = new ApiClient(address, credentials, LIMITS, signal);
    // Only an App may write a check run.
    const putStatus = settings.app ? putCheckRun : putCommitStatus;
    return {
      address,
      readPullRequest: (number) => readPullRequest(client, number),
      listPullRequests: (state) => listPullRequests(client, { state, sort: "updated", direction: "desc" }),
      listApprovers: (number, commit) => listApprovers(client, number, commit),
      putStatus: (commit, name, summary) => putStatus(client, commit, name, summary),
      putComment: (number, projectId, summary) => putComment(client, number, projectId, summary),
      setState: (number, state) => setState(client, number, state),
      listMergeQueue: () => listMergeQueue(client),
      gitAuthorization: (url) => client.gitAuthorization(url),
    };
  },

  signatureHeader: "X-Hub-Signature-256",
  verifyWebhook: ({ headers, body }) => hmacVerifier(headers.get(github.signatureHeader), body),
  readWebhook: (request) => readEvent(request, "x-github-event", EVENTS),
};
