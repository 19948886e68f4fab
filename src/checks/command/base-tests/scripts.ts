import { posix } from "node:path";
import { readMakefile, readPackage } from "../../guard/manifests.ts";

const MAX_SCRIPTS = 50;
/** A file that the test command names is harness if it is a shell script or settings, or its name says so. Any other may be the code under test. */
const HARNESS_NAME =
  /\.(?:sh|bash)$|(?:^|\/)(?:scripts?|tools|ci|hack)\/|(?:^|[/._-])(?:run)?(?:tests?|specs?)[._-]|\.config\.\w+$|(?:^|\/)\.\w+rc\b|(?:^|\/)(?:run-?)?tests?$/i;
const PRELOAD = /(?<=(?:^|\s)(?:-r|--require|--import|--preload|--file|--config|-c)[= ]["']?)[\w./@-]+/g;
/** Compilers take the same flags, for the code under test. */
const LOADABLE = /\.(?:[cm]?[jt]s|json|ya?ml|toml|ini|cfg)$/;

/** The scripts and settings that a test command reaches, through package.json, a Makefile or each other. */
export async function findScripts(
  line: string,
  files: Set<string>,
  read: (path: string) => Promise<string>,
): Promise<Set<string>> {
  const folders = [
    ".",
    ...[...line.matchAll(/(?:\bcd|--prefix|-C) +["']?([\w./-]+)/g)].map(([, folder = ""]) => folder),
  ];
  const texts = [line];
  for (const folder of folders) {
    for (const [name, parse] of [
      ["package.json", readPackage],
      ["Makefile", readMakefile],
    ] as const) {
      const path = posix.join(folder, name);
      if (files.has(path)) texts.push(...[...parse(await read(path), line).values()].map(({ text }) => text));
    }
  }

  const found = new Set<string>();
  for (const text of texts) {
    const preloads = new Set(text.match(PRELOAD));
    for (const word of new Set(text.match(/[\w./@-]+/g))) {
      const paths = folders.flatMap((folder) =>
        ["", ".js"].map((ending) => posix.join(folder, word + ending)),
      );
      const path = paths.find((candidate) => files.has(candidate));
      if (!path || found.has(path) || found.size >= MAX_SCRIPTS) continue;
      if (!HARNESS_NAME.test(path) && !(preloads.has(word) && LOADABLE.test(path))) continue;
      found.add(path);
      folders.push(...(folders.includes(posix.dirname(path)) ? [] : [posix.dirname(path)]));
      if (/\.(?:sh|bash)$|(?:^|\/)[^.]+$/.test(path)) texts.push(await read(path));
    }
  }
  return found;
}
