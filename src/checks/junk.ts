import { posix } from "node:path";
import type { Finding } from "../core/findings.ts";
import { FIXTURES, matchesAny } from "../core/globs.ts";
import { findObjects } from "../git/ancestors.ts";
import { type DiffEntry, entriesOf } from "../git/change-entries.ts";
import { readObjects } from "../git/change-objects.ts";
import { askGit } from "../git/git.ts";
import type { Change } from "../git/types.ts";
import { quote } from "../process/mounts.ts";
import { isTestPath } from "./guard/paths.ts";

const [SUBMODULE, LINK] = ["160000", "120000"];
/** Matches up to the end of the folder that a package manager made. */
const DEPENDENCY_FOLDER =
  /^(?:.*?\/)??(?:node_modules(?=\/)|[^/]+(?=\/(?:pyvenv\.cfg$|lib\/python[\d.]+\/site-packages\/)))/;
const isDependencyName = matchesAny(["{node_modules,.venv,venv}"]);
/** A test may need any kind of junk as its input. */
const isFixture = matchesAny([FIXTURES]);

/** What `git add --all` sweeps up by mistake: nested checkouts, installed dependencies and links to this machine. */
export async function findJunk(change: Change, signal: AbortSignal): Promise<Finding[]> {
  const entries = (await entriesOf(change, signal)).filter(({ file }) => file.status !== "deleted");
  const found = await Promise.all(
    [nestedCheckouts, dependencyFolders, strayLinks].map((find) => find(entries, change, signal)),
  );
  return found.flat();
}

function junk(rule: string, path: string, what: string): Finding {
  const message = `The change commits ${what}. Undo that with \`git rm -r --cached -- ${quote(path)}\`, and add the path to .gitignore.`;
  return { rule, severity: "error", message, path };
}

async function nestedCheckouts(entries: DiffEntry[], { repository, head }: Change, signal: AbortSignal) {
  const added = entries.filter(({ before, after }) => after.mode === SUBMODULE && before.mode !== SUBMODULE);
  if (added.length === 0) return [];
  const args = [
    "config",
    "-z",
    "--blob",
    `${head}:.gitmodules`,
    "--get-regexp",
    String.raw`^submodule\..*\.path$`,
  ];
  const settings = (await askGit(args, { cwd: repository.gitDir, signal })) ?? "";
  const declared = new Set(settings.split("\0").map((setting) => setting.slice(setting.indexOf("\n") + 1)));
  return added
    .filter(({ file }) => !declared.has(file.path))
    .map(({ file }) =>
      junk("nested-checkout", file.path, "a nested git checkout, which .gitmodules does not list"),
    );
}

async function dependencyFolders(entries: DiffEntry[], { repository, base }: Change, signal: AbortSignal) {
  const folders = new Set(
    entries.flatMap(({ file }) => (file.status === "added" && DEPENDENCY_FOLDER.exec(file.path)?.[0]) || []),
  );
  const suspects = [...folders].filter((folder) => !isTestPath(`${folder}/file`) && !folder.includes("\n"));
  // A repository that already keeps the folder means to.
  const onBase = (folder: string) => `${base}:${folder}`;
  const types = await findObjects(repository, suspects.map(onBase), signal);
  return suspects
    .filter((folder) => types.get(onBase(folder)) !== "tree")
    .map((folder) => junk("dependency-folder", folder, "a folder of installed dependencies"));
}

async function strayLinks(entries: DiffEntry[], { repository }: Change, signal: AbortSignal) {
  const links = entries.filter(
    ({ file, before, after }) => after.mode === LINK && before.id !== after.id && !isFixture(file.path),
  );
  const targets = new Map<string, string>();
  const names = new Map(links.map(({ file, after }) => [after.id, file.path]));
  for await (const { id, content } of readObjects(repository, names, signal))
    targets.set(id, content.toString());
  return links.flatMap(({ file: { path }, after }) => {
    const target = targets.get(after.id) ?? "";
    if (isDependencyName(posix.basename(path)) && !isTestPath(path))
      return junk("dependency-folder", path, "a link to a folder of installed dependencies");
    const leaves = target.startsWith("/") || /^\.\.(\/|$)/.test(posix.join(posix.dirname(path), target));
    return leaves && target !== "/dev/null"
      ? junk("outside-link", path, "a link that leaves the repository")
      : [];
  });
}
