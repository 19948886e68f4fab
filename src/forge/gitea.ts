import { z } from "zod";
import { parseAddress } from "./api/address.ts";
import { ApiClient, type ApiLimits } from "./api/client.ts";
import { putComment } from "./api/comment.ts";
import { putCommitStatus } from "./api/commit-status.ts";
import { readToken } from "./api/credentials.ts";
import { listPullRequests, readPullRequest, setState } from "./api/pulls.ts";
import { RequestRefused } from "./api/request.ts";
import { listApprovers } from "./api/reviews.ts";
import { hmacVerifier, payloadOf, pullRequestEvent, readEvent } from "./api/webhook.ts";
import type { Forge } from "./forge.ts";

const LIMITS: ApiLimits = { pageSize: { parameter: "limit", items: 50 } };
/** `edited` includes a change of the target branch. */
const EVENTS = new Map([
  ["pull_request", pullRequestEvent("opened", "reopened", "closed", "edited", "synchronized")],
  ["pull_request_approved", pullRequestEvent("reviewed")],
]);

export const gitea: Forge = {
  name: "Gitea",
  pullRequestPath: "pulls",
  addressOf: (repo, settings) => parseAddress(repo, settings, "/api/v1"),

  open(repo, settings, signal) {
    const address = gitea.addressOf(repo, settings);
    const client = new ApiClient(address, readToken(address, settings), LIMITS, signal);
    return {
      address,
      readPullRequest: (number) => readPullRequest(client, number),
      listPullRequests: (state) => listPullRequests(client, { state, sort: "recentupdate" }),
      listApprovers: (number, commit) => listApprovers(client, number, commit),
      putStatus: (commit, name, summary) => putCommitStatus(client, commit, name, summary),
      putComment: (number, projectId, summary) => putComment(client, number, projectId, summary),
      setState: (number, state) => setState(client, number, state),
      markMerged: (number, commit) => markMerged(client, number, commit),
      gitAuthorization: (url) => client.gitAuthorization(url),
    };
  },

  signatureHeader: "X-Gitea-Signature",
  // Gitea signs the JSON alone, even when it sends it inside a form.
  verifyWebhook: (request) => hmacVerifier(request.headers.get(gitea.signatureHeader), payloadOf(request)),
  readWebhook: (request) => readEvent(request, "x-gitea-event", EVENTS),
};

async function markMerged(client: ApiClient, number: number, commit: string): Promise<boolean> {
  const body = { Do: "manually-merged", MergeCommitID: commit };
  try {
    await client.call("POST", `/pulls/${number}/merge`, z.unknown(), body);
    return true;
  } catch (error) {
    // The repository does not allow manual merges, or does not allow this account to merge.
    if (error instanceof RequestRefused && error.status === 405) return false;
    throw error;
  }
}
