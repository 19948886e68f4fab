import { existsSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { unescape } from "node:querystring";
import { AUTHORITY_VARIABLES, NETWORK_VARIABLES, searchPath, toolchainRoots } from "./environment.ts";
import { authoritiesInSettings, indexesInSettings } from "./home.ts";
import { isWithin } from "./mounts.ts";

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];

/** /etc also holds passwords and keys, which a worker that runs as root could read. Only these parts are shown. */
const SYSTEM_SETTINGS =
  /^(alternatives|ld\.so\..*|ld-musl.*|group|hosts|resolv\.conf|nsswitch\.conf|localtime|os-release|debian_version|terminfo|services|protocols|mime\.types|fonts|crypto-policies|java.*|python.*|perl|php|R|chromium\.d)$/;
const SYSTEM_FILES = `ssl/certs ssl/cert.pem ssl/openssl.cnf pki/tls/certs pki/tls/cert.pem pki/ca-trust
  ca-certificates/extracted maven/m2.conf maven/logging`.split(/\s+/);

/** The parts of an installation that its programs need. Settings and credentials lie beside them, not in them. */
const INSTALLED =
  /^(s?bin|shims|lib(64|exec)?|include|share|Cellar|opt|pyvenv\.cfg|conda-meta|.*-conda-linux-gnu|versions?|plugins|installs|toolchains|tools|settings\.toml|(py|rb)env\.d)$/;
const INSTALLED_AUTHORITIES = ["ssl/cacert.pem", "ssl/cert.pem", "ssl/openssl.cnf"];
/** What marks a folder as wholly a toolchain: Go, a JDK, Maven. */
const WHOLE_INSTALLATION = ["pkg/tool", "lib/jvm.cfg", "bin/m2.conf"];

const REFRESH_MS = 30_000;
let known: { key: string; at: number; paths: string[] } | undefined;

/** What the sandbox shows besides the system's folders, so that the programs on the worker's PATH work. */
export function toolchainPaths(): string[] {
  const authorities = AUTHORITY_VARIABLES.flatMap((name) => process.env[name]?.split(":") ?? []);
  const sources = NETWORK_VARIABLES.flatMap((name) => process.env[name] ?? []);
  const key = JSON.stringify([searchPath(), homedir(), authorities, sources]);
  if (known?.key !== key || Date.now() - known.at > REFRESH_MS) {
    const indexes = localIndexes([...sources, ...indexesInSettings()]);
    known = {
      key,
      at: Date.now(),
      paths: discover([...authorities, ...authoritiesInSettings(), ...indexes]),
    };
  }
  return known.paths;
}

/** The folders on this machine that settings name as a source of packages. */
function localIndexes(settings: string[]): string[] {
  const paths = settings
    .flatMap((setting) => setting.split(/[\s,|"']+/))
    .flatMap((word) => /^(?:(?:\w+[=+])?file:\/\/(?:localhost)?)?(\/.*)/.exec(word)?.[1] ?? [])
    .map((path) => resolve(unescape(path)));
  // A mirror of PyPI keeps its files beside the index.
  return paths
    .flatMap((path) => (basename(path) === "simple" ? [path, join(path, "../packages")] : path))
    .filter((path) => !isShared(path));
}

/** `named` are further paths to show. */
function discover(named: string[]): string[] {
  const shown = new Set([
    ...namesIn("/etc")
      .filter((name) => SYSTEM_SETTINGS.test(name))
      .map((name) => join("/etc", name)),
    ...SYSTEM_FILES.map((name) => join("/etc", name)),
    ...named.filter((path) => path.startsWith("/")),
  ]);
  const visited = new Set<string>();

  function addInstallation(root: string): void {
    if (isSystem(root) || isShared(root)) return;
    if (WHOLE_INSTALLATION.some((mark) => existsSync(join(root, mark)))) return void shown.add(root);
    for (const name of INSTALLED_AUTHORITIES) shown.add(join(root, name));
    for (const name of namesIn(root)) {
      // ~/.local/share is where applications keep their data.
      const isData = name === "share" && basename(root) === ".local";
      if (INSTALLED.test(name) && !isData) shown.add(join(root, name));
    }
  }

  function addPrograms(folder: string): void {
    if (visited.has(folder) || isShared(folder) || !existsSync(folder)) return;
    visited.add(folder);
    // The distribution's own links stay within its folders; those in /usr/local may lead anywhere.
    if (isSystem(folder) && !folder.startsWith("/usr/local/")) return;
    shown.add(folder);
    if (/^(s?bin|shims)$/.test(basename(folder))) addInstallation(dirname(folder));
    const real = realpathSync(folder);
    addPrograms(real);
    for (const entry of entriesIn(folder)) {
      if (entry.isSymbolicLink()) addTarget(resolve(real, readlinkSync(join(folder, entry.name))));
    }
  }

  /** pipx, npm and virtual environments put links on PATH and the programs elsewhere. */
  function addTarget(program: string): void {
    if (isSystem(program) || !existsSync(program) || !statSync(program).isFile()) return;
    const packages = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
    if (packages) shown.add(packages);
    else if (basename(dirname(program)) === "bin") addPrograms(dirname(program));
    else shown.add(program);
  }

  for (const folder of searchPath()) addPrograms(resolve(folder));
  for (const root of Object.values(toolchainRoots())) addInstallation(root);
  const paths = [...shown].filter((path) => !isSystem(path) && existsSync(path));
  return paths.filter((path) => !paths.some((other) => other !== path && isWithin(other, path))).sort();
}

function isSystem(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isWithin(folder, path));
}

/** The home directory, /tmp and their parents hold much else, even when they are on PATH. */
function isShared(folder: string): boolean {
  return isWithin(folder, homedir()) || isWithin(folder, tmpdir());
}

function entriesIn(folder: string) {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    // PATH often names folders that this user may not read.
    return [];
  }
}

function namesIn(folder: string): string[] {
  return entriesIn(folder).map((entry) => entry.name);
}
