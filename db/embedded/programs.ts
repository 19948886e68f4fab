import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";

/**
 * Postgres refuses to run as root, and no other user can reach data or binaries under root's home. So root
 * runs it as `nobody` with the one capability that passes file modes. That also keeps other processes of `nobody`
 * from inspecting it. Without `no_setuid_fixup`, access(2) would ignore the capability.
 */
const AS_NOBODY = [
  "setpriv",
  "--reuid=nobody",
  "--regid=65534",
  "--clear-groups",
  "--securebits=+no_setuid_fixup",
  "--inh-caps=+dac_override",
  "--ambient-caps=+dac_override",
];

export interface Launch {
  /** The folder of the binaries. */
  bin: string;
  data: string;
  /** The file to which output is appended. */
  log: string;
  /** A descriptor that the program and its children keep open for as long as they live. */
  holding?: number;
}

/** Keeps the caller's PG* variables and credentials from the server. */
export function programEnvironment(): NodeJS.ProcessEnv {
  const { PATH, LD_LIBRARY_PATH } = process.env;
  return { PATH: `${PATH ? `${PATH}:` : ""}/usr/bin:/bin`, LD_LIBRARY_PATH, LC_ALL: "C" };
}

/** Makes a cluster whose superuser is `postgres`. Unless `flags` say otherwise, it trusts its socket and rejects TCP logins. */
export function spawnInitdb(launch: Launch, flags: string[] = []): ChildProcess {
  const fixed = ["--username=postgres", "--encoding=UTF8", "--locale=C"];
  return spawnProgram("initdb", [...fixed, "--auth-local=trust", "--auth-host=reject", ...flags], launch);
}

export function spawnServer(launch: Launch, settings: Record<string, string | number>): ChildProcess {
  const flags = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  return spawnProgram("postgres", flags, launch);
}

function spawnProgram(name: string, flags: string[], { bin, data, log, holding }: Launch): ChildProcess {
  const line = [...(process.geteuid?.() === 0 ? AS_NOBODY : []), join(bin, name), "-D", data, ...flags];
  const output = openSync(log, "a", 0o600);
  try {
    return spawn(line[0]!, line.slice(1), {
      cwd: "/",
      env: programEnvironment(),
      // In a session of its own, it does not get the terminal's Ctrl-C.
      detached: true,
      stdio: ["ignore", output, output, holding ?? "ignore"],
    });
  } finally {
    closeSync(output);
  }
}
