import type { Forge as ForgeSettings } from "../core/policy/forge.ts";
import type { Remote } from "../git/types.ts";
import type { Summary } from "./summary.ts";

export type { ForgeSettings };

/** One kind of forge, such as GitHub. The operations know a forge only through this interface. */
export interface Forge {
  readonly name: string;
  /** The part of a pull request's address between the repository and the number. */
  readonly pullRequestPath: string;
  /** Where a repository is. It needs no credentials. */
  addressOf(repo: string, settings: ForgeSettings): Address;
  /** Reads the credentials, and throws if one is not set. It sends nothing yet. */
  open(repo: string, settings: ForgeSettings, signal?: AbortSignal): ForgeRepository;
  /** The header that holds a webhook's signature. */
  readonly signatureHeader: string;
  /** Returns a test for whether a secret signed the request. */
  verifyWebhook(request: WebhookRequest): (secret: string) => boolean;
  /** Null if the event cannot change a task. */
  readWebhook(request: WebhookRequest): ForgeEvent | null;
}

/** One repository on a forge, with the credentials for it. */
export interface ForgeRepository {
  readonly address: Address;
  readPullRequest(number: number): Promise<PullRequest>;
  /** The most recently updated come first. Pages are fetched as they are needed. */
  listPullRequests(state: "open" | "closed"): AsyncIterable<PullRequest>;
  /** The logins whose latest review of a pull request approves this commit, and has not been dismissed. */
  listApprovers(number: number, commit: string): Promise<string[]>;
  /** Shows a summary on a commit under a name, unless it is there already. */
  putStatus(commit: string, name: string, summary: Summary): Promise<void>;
  /** Creates or updates a project's one comment on a pull request. */
  putComment(number: number, projectId: string, summary: Summary): Promise<void>;
  setState(number: number, state: "open" | "closed"): Promise<void>;
  /**
   * Shows an open pull request as merged by a commit of its base. False if the repository does not allow that.
   * A forge without this method does it by itself, once the base contains the head.
   */
  markMerged?(number: number, commit: string): Promise<boolean>;
  /** The entries of the forge's own merge queues, if it has such a thing. */
  listMergeQueue?(): Promise<MergeQueueEntry[]>;
  /** The Authorization header for git, or undefined if the URL must not get the forge's credentials. */
  gitAuthorization(url: string): Remote["authorization"];
}

export interface Address {
  /** The forge's home page, without a final slash. */
  homeUrl: string;
  apiUrl: string;
  /** OWNER/NAME */
  repository: string;
}

export interface PullRequest {
  number: number;
  state: "open" | "closed" | "merged";
  updatedAtMs: number;
  description: string;
  head: string;
  /** Null unless the head is a branch of the repository itself, which only its writers can push. */
  branch: string | null;
  /** The branch that it asks to be merged into. */
  target: string;
  defaultBranch: string;
}

/** A pull request in a merge queue. */
export interface MergeQueueEntry {
  base: string;
  number: number;
  /** The commit of its merge group, which also holds the entries that are ahead of it. */
  head: string;
}

/** A webhook request as it arrived. */
export interface WebhookRequest {
  headers: Headers;
  body: Buffer;
}

export type EventSubject =
  | { type: "pull_request"; number: number }
  | { type: "merge_group"; head: string; base: string; isDestroyed: boolean }
  /** Without `name`, all of a commit's check runs are meant. */
  | { type: "rerun"; head: string; name?: string; login: string };

export type ForgeEvent = EventSubject & {
  /** OWNER/NAME */
  repository: string;
};
