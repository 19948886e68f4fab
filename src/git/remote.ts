import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { GatefleetError } from "../core/errors.ts";
import { ProgramError } from "../process/program.ts";
import { type GitCall, git } from "./git.ts";
import type { Remote } from "./types.ts";

const LIST_TIMEOUT_SECONDS = 60;
const TRANSFER_TIMEOUT_SECONDS = 3600;

/** Answers that another try would get again. */
const REFUSAL =
  /authentication failed|could not read (username|password)|permission .*denied|access denied|not found|returned error: (30\d|40[0134])|does not appear to be a git|not a git repository|not exported|host key verification|dubious ownership|certificate|is not a git command|not allowed|not valid: is this a git/i;

export function isLocal({ url }: Remote): boolean {
  return url.startsWith("/");
}

/** A URL, or a text with URLs, without their credentials. */
export function withoutCredentials(text: string): string {
  return text.replace(/(https?:\/\/)[^/\s]*@/g, "$1");
}

/** Runs a git command that talks to the remote, with the user's credentials. Throws git's own error. */
export async function callRemote(remote: Remote, args: string[], call: GitCall = {}): Promise<string> {
  const seconds = args[0] === "ls-remote" ? LIST_TIMEOUT_SECONDS : TRANSFER_TIMEOUT_SECONDS;
  const authorization = await remote.authorization?.();
  const config = {
    "protocol.version": "2",
    "protocol.ext.allow": "never",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    // After a redirect, git would send the header to the new host.
    ...(authorization && {
      "http.extraHeader": `Authorization: ${authorization}`,
      "http.followRedirects": "false",
    }),
  };
  const stop = new AbortController();
  const timer = setTimeout(
    () => stop.abort(unreachable(remote, `no answer in ${seconds} s`)),
    seconds * 1000,
  );
  const forward = () => stop.abort(call.signal?.reason);
  call.signal?.throwIfAborted();
  call.signal?.addEventListener("abort", forward);
  try {
    return (await git(args, { ...call, userSettings: true, config, signal: stop.signal })).toString();
  } finally {
    clearTimeout(timer);
    call.signal?.removeEventListener("abort", forward);
  }
}

/** Runs git inside a remote that is a local path, and never in a repository that merely contains that path. */
export async function callLocal(remote: Remote, args: string[], call: GitCall = {}): Promise<string> {
  const env = { GIT_CEILING_DIRECTORIES: dirname(join(remote.url, ".")) };
  return (await git(args, { ...call, cwd: remote.url, env, config: { "safe.directory": "*" } })).toString();
}

/** Git's complaint, on one line. */
export function complaintOf(error: ProgramError): string {
  const lines = error.stderr.split("\n").map((line) => line.replace(/^(fatal|error): /, "").trim());
  const telling = lines.filter((line) => line && !/^(hint:|Please make sure|and the repository)/.test(line));
  return withoutCredentials(telling.slice(0, 12).join(" ") || error.message).replace(/\.$/, "");
}

export function isRefusal(error: ProgramError): boolean {
  return REFUSAL.test(error.stderr);
}

/** Turns git's failure to read a remote into an error for the caller. */
export function explain(remote: Remote, error: unknown): unknown {
  if (!(error instanceof ProgramError)) return error;
  if (isLocal(remote) && !existsSync(remote.url)) {
    return new GatefleetError("invalid", `The repository ${remote.url} does not exist. Check the path.`);
  }
  const lasting = isRefusal(error) || (isLocal(remote) && error.exitCode !== null);
  if (!lasting) return unreachable(remote, complaintOf(error));
  const advice = isLocal(remote)
    ? "Name the top folder of a complete git repository"
    : "Check the URL and the credentials";
  return new GatefleetError(
    "invalid",
    `Cannot read the repository ${withoutCredentials(remote.url)}: ${complaintOf(error)}. ${advice}.`,
  );
}

function unreachable(remote: Remote, why: string): GatefleetError {
  return new GatefleetError(
    "unavailable",
    `Cannot reach the repository ${withoutCredentials(remote.url)}: ${why}. Check the URL and the network.`,
  );
}

/** For a local path: git passes no settings on to the program that serves it. */
export function uploadOptions(remote: Remote): string[] {
  const local = isLocal(remote) || remote.url.startsWith("file://");
  return local ? ["--upload-pack=exec git -c safe.directory='*' upload-pack"] : [];
}

export interface Listing {
  /** Object ids by full ref name. An annotated tag gives its commit. */
  refs: Map<string, string>;
  /** The branch that HEAD names. */
  headBranch: string | undefined;
}

/** The remote's refs that match the patterns, as they are now. */
export async function listRemote(remote: Remote, patterns: string[], signal?: AbortSignal): Promise<Listing> {
  const args = ["ls-remote", "--symref", ...uploadOptions(remote), "--", remote.url, ...patterns];
  const text = await callRemote(remote, args, { signal }).catch((error: unknown) => {
    throw explain(remote, error);
  });
  const refs = new Map<string, string>();
  for (const [, id = "", name = ""] of text.matchAll(/^([0-9a-f]+)\t(.+?)(?:\^\{\})?$/gm)) refs.set(name, id);
  return { refs, headBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(text)?.[1] };
}
