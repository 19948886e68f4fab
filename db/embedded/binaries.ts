import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { GatefleetError } from "../../src/core/errors.ts";
import { bundledBinaries } from "./bundled.ts";

const OLDEST_MAJOR = 14;

/** Where Debian, Red Hat, Homebrew and Postgres.app keep a folder for each version. */
const VERSIONED_FOLDERS: [parent: string, name: RegExp][] = [
  ["/usr/lib/postgresql", /^\d+$/],
  ["/usr", /^pgsql-\d+$/],
  ["/usr/libexec", /^postgresql\d+$/],
  ["/opt/homebrew/opt", /^postgresql(@\d+)?$/],
  ["/usr/local/opt", /^postgresql(@\d+)?$/],
  ["/home/linuxbrew/.linuxbrew/opt", /^postgresql(@\d+)?$/],
  ["/Applications/Postgres.app/Contents/Versions", /^\d+$/],
];

/** The folder of the first Postgres server that runs here. With `major`, only that version will do. */
export function findBinaries(major?: number): string {
  const seen = new Set<number>();
  for (const folder of candidates()) {
    if (!["postgres", "initdb"].every((name) => existsSync(join(folder, name)))) continue;
    const found = Number(/\(PostgreSQL\) (\d+)/.exec(ask(join(folder, "postgres"), "--version"))?.[1]);
    if (major === undefined ? found >= OLDEST_MAJOR : found === major) return folder;
    if (found) seen.add(found);
  }
  const others = seen.size > 0 ? ` (found only ${[...seen].join(", ")})` : "";
  throw new GatefleetError(
    "invalid",
    major === undefined
      ? `The embedded database needs PostgreSQL ${OLDEST_MAJOR} or later${others}. Install it ` +
          "(apt install postgresql, brew install postgresql), or reinstall gatefleet with its optional dependencies."
      : `The embedded database was made by PostgreSQL ${major}, which is not installed${others}. ` +
          `Put the bin folder of PostgreSQL ${major} on PATH, or set GATEFLEET_HOME to a new folder to start afresh.`,
  );
}

/** Lazy, so that the usual case costs no more than a look along PATH. */
function* candidates(): Generator<string> {
  for (const folder of (process.env.PATH ?? "").split(delimiter).filter(isAbsolute)) {
    const program = join(folder, "postgres");
    if (existsSync(program)) yield dirname(realpathSync(program));
  }
  const configured = ask("pg_config", "--bindir");
  if (configured) yield configured;
  for (const [parent, pattern] of VERSIONED_FOLDERS) {
    const names = existsSync(parent) ? readdirSync(parent).filter((name) => pattern.test(name)) : [];
    names.sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
    for (const name of names) yield join(parent, name, "bin");
  }
  const bundled = bundledBinaries();
  if (bundled) yield bundled;
}

/** What the program prints, or nothing if it is missing or broken. */
function ask(program: string, flag: string): string {
  try {
    return execFileSync(program, [flag], { encoding: "utf8", stdio: "pipe", timeout: 10_000 }).trim();
  } catch {
    return "";
  }
}
