import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { temporaryFolder } from "./temporary.ts";

/** A real repository whose branch `main` holds one commit of these files. */
export function makeRepository(files = { "README.md": "A project.\n" }, path = temporaryFolder()) {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      cwd: path,
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: 2 ** 28,
    }).trim();

  /** Writes files into the working tree; null deletes one. A file that starts with #! is executable. */
  function write(changes) {
    for (const [name, content] of Object.entries(changes)) {
      const file = join(path, name);
      mkdirSync(dirname(file), { recursive: true });
      if (content === null) rmSync(file);
      else
        writeFileSync(file, content, {
          mode: typeof content === "string" && content.startsWith("#!") ? 0o755 : 0o644,
        });
    }
  }

  /** Commits on the current branch and returns the commit. */
  function commit(changes, message = "Change files") {
    write(changes);
    git("add", "--all", "--force");
    git("commit", "--quiet", "--allow-empty", "--message", message);
    return git("rev-parse", "HEAD");
  }

  /** Commits on a branch, cut from `main` if it is new, and leaves `main` checked out. */
  function commitOn(branch, changes) {
    git("switch", "--quiet", ...(git("branch", "--list", branch) ? [branch] : ["--create", branch, "main"]));
    const head = commit(changes);
    git("switch", "--quiet", "main");
    return head;
  }

  git("init", "--quiet", "--initial-branch=main");
  return { path, git, write, commit, commitOn, base: commit(files, "Start") };
}
