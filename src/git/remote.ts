import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { GatefleetError } from "../core/errors.ts";
import { ProgramError } from "../process/program.ts";
import { startTimeLimit } from "../process/time-limit.ts";
import { type GitCall, git } from "./git.ts";
import { SilenceError, queueCall } from "./remote-queue.ts";
import { SILENCE_SECONDS, TRACE_PACKETS, watchSilence } from "./silence.ts";
import type { Remote } from "./types.ts";

const MAX_CALL_SECONDS = 3600;

/** Answers that another try would get again. */
const REFUSAL =
  /authentication failed|could not read (username|password)|permission .*denied|access denied|not found|returned error: (30\d|40[0134])|does not appear to be a git|not a git repository|not exported|host key verification|dubious ownership|certificate|is not a git command|not allowed|not valid: is this a git/i;

/** Trouble on this machine, which says nothing about the remote. */
const LOCAL_TROUBLE =
  /died of signal|unable to (create|write|rename|move)|cannot (fork|store|allocate)|out of memory|too many open files/i;

/** Git's advice and progress meters. */
const NOISE =
  /^(hint:|Please make sure|and the repository|(remote: )?(\w+ (objects|deltas): +\d|Total \d|Delta compression))/;

export function isLocal({ url }: Remote): boolean {
  return url.startsWith("/");
}

const isOnDisk = (remote: Remote) => isLocal(remote) || remote.url.startsWith("file://");

/** A URL, or a text with URLs, without their credentials. */
export function withoutCredentials(text: string): string {
  return text.replace(/(https?:\/\/)[^/\s]*@/g, "$1");
}

/** Runs a git command that talks to the remote, in its turn and with the user's credentials. Throws git's own error. */
export function callRemote(remote: Remote, args: string[], call: GitCall = {}): Promise<string> {
  const run = (_: string[], signal: AbortSignal) => runRemote(remote, args, { ...call, signal });
  return queueCall(remote.url, { run, signal: call.signal });
}

/** The same for a call whose turn in the remote's queue has come. */
export async function runRemote(
  remote: Remote,
  [command = "", ...args]: string[],
  call: GitCall & { signal: AbortSignal },
): Promise<string> {
  const authorization = await remote.authorization?.();
  const config = {
    "protocol.version": "2",
    "protocol.ext.allow": "never",
    // After a redirect, git would send the header to the new host.
    ...(authorization && {
      "http.extraHeader": `Authorization: ${authorization}`,
      "http.followRedirects": "false",
    }),
  };
  const stop = new AbortController();
  const giveUp = (why: string) => () =>
    stop.abort(new SilenceError("unavailable", describeUnreachable(remote, why)));
  const cancelLimit = startTimeLimit(
    MAX_CALL_SECONDS,
    giveUp(`git ${command} took over ${MAX_CALL_SECONDS} s`),
  );
  const silence = isOnDisk(remote)
    ? undefined
    : watchSilence(giveUp(`it was silent for ${SILENCE_SECONDS} s`));
  // Progress is the sign of life of an upload, and of a server that is still packing.
  const progress = silence && command !== "ls-remote" ? ["--progress"] : [];
  try {
    const output = await git([command, ...progress, ...args], {
      ...call,
      ...(silence && { env: { ...call.env, ...TRACE_PACKETS }, onActivity: silence.hear }),
      userSettings: true,
      config,
      signal: AbortSignal.any([call.signal, stop.signal]),
    });
    return output.toString();
  } finally {
    cancelLimit();
    silence?.stop();
  }
}

/** Runs git inside a remote that is a local path, and never in a repository that merely contains that path. */
export async function callLocal(remote: Remote, args: string[], call: GitCall = {}): Promise<string> {
  const env = { GIT_CEILING_DIRECTORIES: dirname(join(remote.url, ".")) };
  return (await git(args, { ...call, cwd: remote.url, env, config: { "safe.directory": "*" } })).toString();
}

/** Git's complaint, on one line. */
export function complaintOf(error: ProgramError): string {
  const lines = error.stderr.split(/[\r\n]/).map((line) => line.replace(/^(fatal|error): /, "").trim());
  const telling = lines.filter((line) => line && !NOISE.test(line));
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
  if (LOCAL_TROUBLE.test(error.stderr)) {
    const what = `git failed while it read ${withoutCredentials(remote.url)}: ${complaintOf(error)}.`;
    return new GatefleetError("unavailable", what);
  }
  const lasting = isRefusal(error) || (isLocal(remote) && error.exitCode !== null);
  if (!lasting) return new GatefleetError("unavailable", describeUnreachable(remote, complaintOf(error)));
  const advice = isLocal(remote)
    ? "Name the top folder of a complete git repository"
    : "Check the URL and the credentials";
  return new GatefleetError(
    "invalid",
    `Cannot read the repository ${withoutCredentials(remote.url)}: ${complaintOf(error)}. ${advice}.`,
  );
}

function describeUnreachable(remote: Remote, why: string): string {
  return `Cannot reach the repository ${withoutCredentials(remote.url)}: ${why}. Check the URL and the network.`;
}

/** For a local path: git passes no settings on to the program that serves it. */
export function uploadOptions(remote: Remote): string[] {
  return isOnDisk(remote) ? ["--upload-pack=exec git -c safe.directory='*' upload-pack"] : [];
}

export interface Listing {
  /** Object ids by full ref name. An annotated tag gives its commit. */
  refs: ReadonlyMap<string, string>;
  /** The same, but an annotated tag gives its own object. */
  objects: ReadonlyMap<string, string>;
  /** The branch that HEAD names. */
  headBranch: string | undefined;
}

/** The remote's refs, no older than this call: those that match the patterns, and maybe more. */
export async function listRemote(remote: Remote, patterns: string[], signal?: AbortSignal): Promise<Listing> {
  return queueCall(remote.url, {
    // With no pattern, git lists every ref.
    batchKey: JSON.stringify(["list", patterns.length === 0, await remote.authorization?.()]),
    items: patterns,
    run: (all, stop) => list(remote, all, stop),
    signal,
  });
}

async function list(remote: Remote, patterns: string[], signal: AbortSignal): Promise<Listing> {
  const args = ["ls-remote", "--symref", ...uploadOptions(remote), "--", remote.url, ...patterns];
  const text = await runRemote(remote, args, { signal }).catch((error: unknown) => {
    throw explain(remote, error);
  });
  const [refs, objects] = [new Map<string, string>(), new Map<string, string>()];
  for (const [, id = "", name = "", peeled] of text.matchAll(/^([0-9a-f]+)\t(.+?)(\^\{\})?$/gm)) {
    refs.set(name, id);
    if (!peeled) objects.set(name, id);
  }
  return { refs, objects, headBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(text)?.[1] };
}
