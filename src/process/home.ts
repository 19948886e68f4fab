import { accessSync, constants, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { mayHoldCredential } from "./environment.ts";

interface PackageSettings {
  /** The file to write, under the command's HOME. */
  name: string;
  /** The worker's own file is the first of these that exists. */
  sources: (string | undefined)[];
  /** The lines that say where packages come from. No other line is copied. */
  keep: RegExp;
}

function packageSettings(): PackageSettings[] {
  const { env } = process;
  const own = (name: string) => join(homedir(), name);
  const cargo = env.CARGO_HOME ?? own(".cargo");
  return [
    {
      name: ".npmrc",
      sources: [env.NPM_CONFIG_USERCONFIG, own(".npmrc"), "/etc/npmrc"],
      keep: /^((@[\w.-]+:)?registry|(https-|no)?proxy|cafile|strict-ssl|nodedir|replace-registry-host)\s*=/,
    },
    {
      name: ".config/pip/pip.conf",
      sources: [env.PIP_CONFIG_FILE, own(".config/pip/pip.conf"), own(".pip/pip.conf"), "/etc/pip.conf"],
      keep: /^(\[\w+\]$|((extra[-_])?index[-_]url|find[-_]links|no[-_]index|trusted[-_]host|proxy|cert)\s*[=:])/,
    },
    {
      name: ".cargo/config.toml",
      sources: [join(cargo, "config.toml"), join(cargo, "config")],
      keep: /^(\[[\w."-]+\]$|(replace-with|registry|local-registry|directory|index|protocol|proxy|cainfo)\s*=\s*("[^"]*"|'[^']*')$)/,
    },
  ];
}

/** The files that a command's HOME starts with: the worker's mirrors and proxies, without its credentials. */
export function homeFiles(): Map<string, string> {
  const files = new Map<string, string>();
  for (const { name, sources, keep } of packageSettings()) {
    const source = sources.find((path) => path && isReadable(path));
    if (!source) continue;
    const lines = readFileSync(source, "utf8")
      .split(/[\r\n]+/)
      .map((line) => line.replace(/\s#.*/s, "").trim());
    files.set(name, `${lines.filter((line) => keep.test(line) && !mayHoldCredential(line)).join("\n")}\n`);
  }
  // Python looks under HOME for what `pip install --user` installed.
  const libraries = join(homedir(), ".local/lib");
  for (const python of isReadable(libraries) ? readdirSync(libraries) : []) {
    const packages = join(".local/lib", python, "site-packages");
    if (python.startsWith("python"))
      files.set(join(packages, "worker.pth"), `${join(homedir(), packages)}\n`);
  }
  return files;
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

function valuesInSettings(keys: string): string[] {
  const settings = [...homeFiles().values()].join("");
  return settings.match(new RegExp(`(?<=^(?:${keys})\\s*[=:]\\s*["']?)[^\\s"'][^"'\\n]*`, "gm")) ?? [];
}

/** The certificate files that those settings name. */
export const authoritiesInSettings = (): string[] => valuesInSettings("cafile|cert|cainfo");

/** Where those settings say that packages come from. */
export const indexesInSettings = (): string[] =>
  valuesInSettings("(?:extra[-_])?index(?:[-_]url)?|find[-_]links|(?:local-)?registry|directory");

export function writeFiles(folder: string, files: Iterable<[string, string | Buffer]>): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of files) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}
