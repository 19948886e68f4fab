/** What a command's policy grants it. */
interface Grants {
  network: boolean;
  env: string[];
}

const MAX_NAMED = 3;
/** Longer lines are data rather than an error's message. */
const MAX_LINE_CHARS = 1000;

const NO_NETWORK = [
  /\b(EAI_AGAIN|ENOTFOUND|E(HOST|NET)UNREACH|ECONNREFUSED|UnknownHostException|gaierror)\b/,
  /could(n't| not) resolve (host|proxy)|name resolution|name or service not known|no such host/i,
  /network is unreachable|no route to host|connection refused|failed to lookup address|fetch failed/i,
];
const READ_ONLY = /\bEROFS\b|read-only file system/i;

const MISSING_FILE = /\bENOENT\b|no such file or directory|FileNotFound|NoSuchFile|cannot find module/i;
const ABSOLUTE_PATH = /(?<=^|[\s'"`‘])\/[\w.@+-]+(?:\/[\w.@+-]+)*(?![\w.@+/-]|:\d|: (?:line )?\d)/g;
/** A sandbox has these, so a file that is missing there is missing in any case. */
const PRESENT_FOLDERS = ["/gatefleet", "/tmp", "/usr", "/bin", "/lib", "/dev", "/proc"];

const UNSET = /\b(not (set|defined|found|present)|unset|missing|required|must be set|undefined|unbound)\b/i;
const SPEAKS_OF_VARIABLES = /\benv(ironment)?[ .-]?var|(parameter|unbound) (null|not|variable)/i;
/** Without a word on variables, only a name with an underscore in one of these forms is taken for one. */
const UNSET_NAME =
  /\b([A-Z][A-Z\d]*_[A-Z\d_]+)['"`]? (?:is not set|not set|is unset|must be set|is required|is missing)|(?:KeyError:|[Mm]issing) ['"`]?([A-Z][A-Z\d]*_[A-Z\d_]+)\b/;
const NAME = /\b[A-Z][A-Z\d_]{2,}\b/g;

/**
 * For the operator: what to grant, if a sandboxed command's output looks as if it lacked something. Null otherwise.
 * It goes by the text alone, so that a change cannot use it to learn what the worker has. `tree` is the checkout.
 */
export function adviseOnSandbox({ network, env }: Grants, output: string, tree: string): string | null {
  const lines = output.split("\n").map((line) => line.slice(0, MAX_LINE_CHARS));
  const has = (sign: RegExp) => lines.some((line) => sign.test(line));
  const variables = lines.flatMap(unsetVariablesIn).filter((name) => !env.includes(name));
  const isPresent = (path: string) =>
    [tree, ...PRESENT_FOLDERS].some((folder) => `${path}/`.startsWith(`${folder}/`));
  const paths = lines.flatMap(missingPathsIn).filter((path) => !isPresent(path));
  const advice = [
    !network && NO_NETWORK.some(has) && "The sandbox has no network. If it is needed, set `network: true`.",
    has(READ_ONLY) &&
      "The sandbox is read-only outside the checkout, HOME and /tmp. To write elsewhere, list the folder in `mounts` with `:rw`.",
    variables.length > 0 &&
      `The sandbox withholds the worker's variables. If ${list(variables)} is needed, name it in \`env\`.`,
    paths.length > 0 &&
      `The sandbox hides files outside the checkout and the toolchain. If ${list(paths)} is needed, list it in \`mounts\`.`,
  ];
  return advice.filter(Boolean).join("\n") || null;
}

function unsetVariablesIn(line: string): string[] {
  const [, before, after] = UNSET_NAME.exec(line) ?? [];
  const name = before ?? after;
  if (name) return [name];
  return SPEAKS_OF_VARIABLES.test(line) && UNSET.test(line) ? (line.match(NAME)?.slice(-1) ?? []) : [];
}

const missingPathsIn = (line: string): string[] =>
  MISSING_FILE.test(line) ? (line.match(ABSOLUTE_PATH) ?? []) : [];

const list = (names: string[]): string => [...new Set(names)].slice(0, MAX_NAMED).join(" or ");
