import { Fault } from "../core/errors.ts";
import { readFileInside, removeFileInside } from "./tree-files.ts";

/** An HTTP status that says "try later". */
const LATER = String.raw`(?:408|429|5\d\d)`;

/** What installers print when a registry is down or overloaded. A missing package or a refused login is not here. */
const OUTAGE_SIGNS = [
  // The system's words, as Node, curl, Python, Go and Java pass them on.
  /\b(E(SOCKET)?TIMEDOUT|ECONNRESET|ECONNREFUSED|EAI_AGAIN|ENOTFOUND|E(HOST|NET)UNREACH)\b/,
  /could(n't| not) resolve (host|proxy)|name resolution|name or service not known|unknown ?host|no such host/i,
  /(connection|connect|read|operation) (refused|reset|aborted|timed out)|(i\/o|handshake) timeout|socket hang up/i,
  /network (error|is unreachable)|no route to host|(could(n't| not)|failed to) connect to|max retries exceeded/i,
  /too many requests|internal server error|bad gateway|service unavailable|gateway time-?out/i,
  // npm, pip, cargo, Maven, Gradle, and git or curl.
  new RegExp(String.raw`(\bcode E|HTTP error |, got |\bstatus(?: code)?:? |returned error: )${LATER}\b`),
  new RegExp(String.raw`\b${LATER} (Client|Server) Error\b`),
  // cargo gives curl's code for a connection that failed or broke.
  /^ *\[(6|7|16|18|28|35|52|55|56|92)\] [A-Z]/,
  // Go.
  new RegExp(String.raw`\breading https?://\S+: ${LATER}\b`),
  /\bGet "https?:\/\/\S+": (unexpected )?EOF/,
  // Maven names no status if it got no answer.
  /transfer failed for https?:\/\/[^\s,]+(\s|$)/i,
];

/** An installer that goes on to give up says so in a line of its own. */
const RETRY_NOTICE = /\bretrying\b|\bwill retry\b|\btr(y|ies) remaining\b/i;

/** `cutShort`: the installer was stopped before it could give up, so its retries count too. */
export function looksLikeOutage(output: string, cutShort = false): boolean {
  const lines = output.split("\n").filter((line) => cutShort || !RETRY_NOTICE.test(line));
  return lines.some((line) => OUTAGE_SIGNS.some((sign) => sign.test(line)));
}

// pip prints the same for a package that does not exist as for an index that is down. Only its log tells them apart.
// That log is not always on, because pip then leaves a failed build's output out of what it prints.

const PIP_LOG = "gatefleet-pip.log";
const MAX_PIP_LOG_BYTES = 256 * 2 ** 20;

export const pipFoundNothing = (output: string) => output.includes("No matching distribution found for");

export const withPipLog = (line: string) => `export PIP_LOG="$HOME/${PIP_LOG}"\n${line}`;

/** What the log of a run `withPipLog` says of an outage. Undefined if the index answered every request. */
export async function findPipOutage(home: string): Promise<string | undefined> {
  const log = await readFileInside(home, PIP_LOG, MAX_PIP_LOG_BYTES).catch((error: unknown) => {
    if (error instanceof Fault) return null;
    throw error;
  });
  await removeFileInside(home, PIP_LOG);
  if (!log) return "pip left no log, so a missing package cannot be told from an outage.";
  return log
    .toString()
    .match(/Could not fetch URL .*/g)
    ?.find((line) => looksLikeOutage(line));
}
