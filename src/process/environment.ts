import { existsSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join } from "node:path";
import type { Command, RunLocation } from "./types.ts";

/** Variables that name a toolchain's folder, with the folder under the home directory that they default to. */
const TOOLCHAIN_ROOTS = {
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  ASDF_DATA_DIR: ".asdf",
  VOLTA_HOME: ".volta",
  JAVA_HOME: null,
  GOROOT: null,
};

/** Variables that name certificate authorities. What they name is shown in the sandbox. */
export const AUTHORITY_VARIABLES = `SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE
  CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO npm_config_cafile NPM_CONFIG_CAFILE`.split(/\s+/);

const PLAIN_VARIABLES = `LANG LC_ALL TZ RUSTUP_TOOLCHAIN PYENV_VERSION RBENV_VERSION`.split(/\s+/);

/** Where packages come from. These are passed to commands with a network, unless they hold a credential. */
export const NETWORK_VARIABLES =
  `HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
  npm_config_registry NPM_CONFIG_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY PIP_INDEX_URL
  PIP_EXTRA_INDEX_URL PIP_FIND_LINKS PIP_NO_INDEX PIP_TRUSTED_HOST UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL
  UV_EXTRA_INDEX_URL UV_FIND_LINKS GOPROXY GOSUMDB GONOSUMDB GOPRIVATE`.split(/\s+/);

/** Whether a setting has a URL with a user, a query, or a part of its path that looks like a token. */
export function mayHoldCredential(setting: string): boolean {
  return /[^\s/]@|\?|\/\/[^/\s]*\/\S*?(?=[a-z]*\d)[a-z\d]{16}/i.test(setting);
}

export function toolchainRoots(): Record<string, string> {
  const roots = Object.entries(TOOLCHAIN_ROOTS).map(
    ([name, folder]) => [name, process.env[name] || (folder ? join(homedir(), folder) : "")] as const,
  );
  return Object.fromEntries(roots.filter(([, path]) => path.startsWith("/") && existsSync(path)));
}

/** A relative entry would let the change supply the programs that judge it. */
export function searchPath(): string[] {
  const folders = (process.env.PATH ?? "/usr/local/bin:/usr/bin:/bin").split(":");
  return [...new Set(folders.filter((folder) => folder.startsWith("/")))];
}

export function commandEnvironment(
  command: Command,
  home: string,
  location: RunLocation,
): Record<string, string> {
  const network = command.network ? NETWORK_VARIABLES : [];
  return {
    // What setup installs comes last, so that it cannot stand in for one of the worker's scanners.
    PATH: [...searchPath(), ...[".local/bin", ".cargo/bin", "go/bin"].map((bin) => join(home, bin))].join(
      ":",
    ),
    HOME: home,
    USER: location.sandbox === "bwrap" ? sandboxUser().name : userName(),
    LANG: "C.UTF-8",
    TERM: "xterm-256color",
    CI: "true",
    // A download cache would be copied for every check along with the rest of HOME.
    PIP_NO_CACHE_DIR: "1",
    npm_config_update_notifier: "false",
    ...toolchainRoots(),
    ...valuesOf([...PLAIN_VARIABLES, ...AUTHORITY_VARIABLES]),
    ...valuesOf(network.filter((name) => !mayHoldCredential(process.env[name] ?? ""))),
    ...location.variables,
    ...valuesOf(command.env),
  };
}

function valuesOf(names: string[]): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]])),
  );
}

export function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // Containers often run under an id that has no name.
    return "gatefleet";
  }
}

/** Whom a sandboxed command runs as. It is never root, which servers such as Postgres refuse to be. */
export function sandboxUser(): { name: string; uid: number; gid: number } {
  const [uid, gid] = [process.getuid?.() ?? 0, process.getgid?.() ?? 0];
  return uid === 0 ? { name: "gatefleet", uid: 1000, gid: 1000 } : { name: userName(), uid, gid };
}
