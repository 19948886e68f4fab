import { shortCommit } from "../core/text.ts";
import { findAncestors } from "./ancestors.ts";
import { askCache, commitTree, mergeTrees, treeOf } from "./trees.ts";
import type { Repository } from "./types.ts";

const TASK_TRAILER = "Gatefleet-Task";
const MAX_PATHS = 200;
const MAX_NAMED = 40;

export interface LandingRequest {
  onto: string;
  head: string;
  method: "merge" | "squash";
  /** The project and the task, for the commit's trailer. */
  task: string;
  /** Follows the message's first line, in brackets. */
  label: string;
  description: string | null;
  /** The commit's date. Being given, it lets every worker make the same commit. */
  at: string;
}

/** `contained`: there is nothing to land. `isMerged` is false if only the content is there, and not the commits. */
export type Stacked = { commit: string } | { conflicts: string[] } | { contained: { isMerged: boolean } };

/** Makes the commit that lands a head on another. Its tree is their true merge, by either method. */
export async function stackOnto(
  repository: Repository,
  request: LandingRequest,
  signal: AbortSignal,
): Promise<Stacked> {
  const { onto, head, method, task, label, description, at } = request;
  const merge = await mergeTrees(repository, onto, head, signal);
  if ("conflicts" in merge) return merge;
  if (merge.tree === (await treeOf(repository, onto, signal))) {
    const isMerged = (await findAncestors(repository, onto, [head], signal)).has(head);
    if (isMerged || method === "squash") return { contained: { isMerged } };
  }

  const args = ["log", "-z", "--reverse", "--no-merges", "--format=%an <%ae>%n%B", `${onto}..${head}`, "--"];
  const commits = (await askCache(repository, args, signal)).split("\0").map(splitFirstLine);
  const [author, ...coAuthors] = new Set(commits.map(([person]) => person).filter(Boolean));
  const [title, body] = splitFirstLine((description?.trim() || commits[0]?.[1].trim()) ?? "");
  const isSquash = method === "squash";
  const trailers = [
    ...(isSquash ? coAuthors.map((person) => `Co-authored-by: ${person}`) : []),
    `${TASK_TRAILER}: ${task}`,
    `Gatefleet-Head: ${head}`,
  ];
  const subject = `${isSquash ? "" : "Merge: "}${title.trim()} (${label})`.trim();
  const message = [subject, body.trim(), trailers.join("\n")].filter(Boolean).join("\n\n");
  const content = { tree: merge.tree, parents: isSquash ? [onto] : [onto, head], message };
  return {
    commit: await commitTree(repository, { ...content, at, author: isSquash ? author : undefined }, signal),
  };
}

function splitFirstLine(text: string): [string, string] {
  const [first = "", ...rest] = text.split(/\r?\n/);
  return [first, rest.join("\n")];
}

/** What a base took in between two of its tips, the latest first: tasks by their ids, and other commits by theirs. */
export async function listLanded(
  repository: Repository,
  { from, to, touching = [] }: { from: string; to: string; touching?: string[] },
  signal: AbortSignal,
): Promise<string[]> {
  const format = `--format=%H %(trailers:key=${TASK_TRAILER},valueonly,separator=%x20)`;
  const paths = touching.slice(0, MAX_PATHS).map((path) => `:(top,literal)${path}`);
  const args = [
    "log",
    "--first-parent",
    `--max-count=${MAX_NAMED}`,
    format,
    `${from}..${to}`,
    "--",
    ...paths,
  ];
  const lines = (await askCache(repository, args, signal)).matchAll(
    /^([0-9a-f]{40}) (?:\S+\/(\S{1,200})$)?/gm,
  );
  return [...lines].map(([, commit = "", task]) => (task ? `task ${task}` : `commit ${shortCommit(commit)}`));
}
