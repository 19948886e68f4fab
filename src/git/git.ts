import { ProgramError, type ProgramOptions, runProgram, streamProgram } from "../process/program.ts";
import type { GitOptions } from "./types.ts";

export interface GitCall extends GitOptions {
  /** The repository to run in: a working tree or a bare repository. */
  cwd?: string;
  /** Reads the user's and the system's git settings: credential helpers, proxies, URL rewrites. */
  userSettings?: boolean;
  /** Settings for this call. They travel in the environment, where other users cannot read them. */
  config?: Record<string, string>;
  env?: Record<string, string>;
  onActivity?: ProgramOptions["onActivity"];
}

/** Git's variables that say how to reach a remote. The others, as set inside a hook, would redirect our calls. */
const TRANSPORT_VARIABLE = /^GIT_(SSH|SSL_|PROXY_|HTTP_|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_))/;

const ALWAYS = {
  "core.hooksPath": "/dev/null",
  "core.fsmonitor": "false",
  "core.attributesFile": "/dev/null",
  "gc.auto": "0",
  "maintenance.auto": "false",
  "fetch.writeCommitGraph": "false",
  "safe.bareRepository": "all",
};

/** Runs git and returns stdout. Throws a ProgramError unless it exits 0. It never prompts and runs no hook. */
export function git(args: string[], call: GitCall = {}): Promise<Buffer> {
  return runProgram("git", ...prepare(args, call));
}

/** The same for output of any size. Leaving the loop ends git. */
export function streamGit(args: string[], call: GitCall = {}): AsyncIterable<Buffer> {
  return streamProgram("git", ...prepare(args, call));
}

/** Asks git a question. Returns its trimmed answer, or null if git refuses. */
export async function askGit(args: string[], call: GitCall = {}): Promise<string | null> {
  try {
    return (await git(args, call)).toString().trim();
  } catch (error) {
    if (error instanceof ProgramError && error.exitCode !== null) return null;
    throw error;
  }
}

function prepare(args: string[], call: GitCall): [string[], ProgramOptions] {
  const { cwd, userSettings, config, env: extra, stdin, signal, onActivity } = call;
  const inherited = Object.entries(process.env).filter(
    ([name]) => !name.startsWith("GIT_") || (userSettings && TRANSPORT_VARIABLE.test(name)),
  );
  const env: NodeJS.ProcessEnv = {
    ...Object.fromEntries(inherited),
    ...(!userSettings && {
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_ATTR_NOSYSTEM: "1",
    }),
    LC_ALL: "C",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ASKPASS: "",
    SSH_ASKPASS_REQUIRE: "never",
    GCM_INTERACTIVE: "never",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_NO_LAZY_FETCH: "1",
    GIT_OPTIONAL_LOCKS: "0",
    ...extra,
  };
  let count = Number(env.GIT_CONFIG_COUNT ?? 0);
  // Whoever named this very folder trusts it, even if another user owns it, as is usual in containers.
  const trusted = cwd ? { "safe.directory": cwd } : {};
  for (const [key, value] of Object.entries({ ...ALWAYS, ...trusted, ...config })) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  env.GIT_CONFIG_COUNT = String(count);
  return [cwd ? ["-C", cwd, ...args] : args, { env, stdin, signal, onActivity }];
}
