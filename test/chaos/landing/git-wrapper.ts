import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const DROP_LEASE = `for arg; do
  shift
  case $arg in --force-with-lease*) arg=--force ;; esac
  set -- "$@" "$arg"
done`;

/** Writes a `git` that runs a shell line before each push. Returns a PATH on which it comes first. */
export function wrapGit(folder, { beforePush, withoutLease }) {
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  const script = `#!/bin/sh
case " $* " in *" push "*) ;; *) exec '${git}' "$@" ;; esac
${beforePush}
${withoutLease ? DROP_LEASE : ""}
exec '${git}' "$@"
`;
  mkdirSync(folder);
  writeFileSync(join(folder, "git"), script, { mode: 0o755 });
  return `${folder}:${process.env.PATH}`;
}
