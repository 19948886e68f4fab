import { statSync } from "node:fs";
import { resolve } from "node:path";
import { GatefleetError } from "../core/errors.ts";
import { askGit, git, type GitCall } from "../git/git.ts";
import { complaintOf } from "../git/remote.ts";
import { ProgramError } from "../process/program.ts";

/** The user's own repository. Its index, its refs and its files are never changed. */
export class LocalRepository {
  /** The top of the working tree, or the repository itself if it is bare. */
  readonly path: string;
  readonly #call: GitCall;

  private constructor(path: string) {
    this.path = path;
    // A partial clone fetches a file when it is first read.
    this.#call = { cwd: path, userSettings: true, env: { GIT_NO_LAZY_FETCH: "0" } };
  }

  static async find(from = "."): Promise<LocalRepository> {
    const cwd = resolve(from);
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
      throw new GatefleetError(
        "invalid",
        `There is no folder ${cwd}. --repo takes the path of a local git repository.`,
      );
    }
    const call = { cwd, userSettings: true };
    const top = await askGit(["rev-parse", "--show-toplevel"], call);
    if (top) return new LocalRepository(top);
    try {
      return new LocalRepository((await git(["rev-parse", "--absolute-git-dir"], call)).toString().trim());
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      const why = error.stderr.includes("not a git repository")
        ? "Run gatefleet inside one, or pass --repo."
        : error.stderr.trim();
      throw new GatefleetError("invalid", `${cwd} is not a git repository that can be read. ${why}`);
    }
  }

  /** Git's answer, or null if it has none. */
  ask(...args: string[]): Promise<string | null> {
    return askGit(["--no-optional-locks", ...args], this.#call);
  }

  /** Git's output. Throws a ProgramError if git fails. */
  git(args: string[], call: GitCall = {}): Promise<Buffer> {
    return git(args, { ...this.#call, ...call, env: { ...this.#call.env, ...call.env } });
  }

  commitOf(ref: string): Promise<string | null> {
    return this.ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
  }

  /** A file as a commit has it, untrimmed, so that line numbers hold. */
  async read(commit: string, path: string): Promise<string | null> {
    try {
      return String(await this.git(["cat-file", "blob", `${commit}:${path}`]));
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      // A file that a partial clone could not fetch must not pass for one that does not exist.
      if (!/^\d+ blob /.test((await this.ask("ls-tree", "--full-tree", commit, "--", path)) ?? ""))
        return null;
      throw new GatefleetError("unavailable", `Cannot read ${path} in ${this.path}: ${complaintOf(error)}.`);
    }
  }

  /** The paths that git lists for a command that is given `-z`. */
  async paths(...args: string[]): Promise<string[]> {
    return (await this.ask(...args))?.split("\0").filter(Boolean) ?? [];
  }
}
