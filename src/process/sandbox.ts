import { existsSync, lstatSync, mkdirSync, mkdtempSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { sandboxUser } from "./environment.ts";
import { type Mount, isWithin } from "./mounts.ts";
import { SYSTEM_FOLDERS, toolchainPaths } from "./toolchain.ts";
import type { RunLocation } from "./types.ts";

export const SANDBOX_HOME = "/gatefleet/home";
/** The descriptor from which bubblewrap reads `describeUsers()`. */
const PASSWD_FD = 4;
export const FIXED_TREE = "/gatefleet/checkout";

/** Parts of /usr where applications and their settings are put. */
const PRIVATE_SYSTEM_FOLDERS = ["/usr/src", "/usr/local/etc", "/usr/local/var", "/usr/etc"];

/** bubblewrap's arguments, up to the command. The root is a new, empty folder: what is not named here does not exist. */
export function sandboxArguments(location: RunLocation, mounts: Mount[], network: boolean): string[] {
  const toolchain = toolchainPaths();
  const shown = [...SYSTEM_FOLDERS, ...toolchain, ...mounts.map((mount) => mount.path)];
  const hidden = [...PRIVATE_SYSTEM_FOLDERS, ...location.hidden, homedir()].filter(
    (folder) => shown.some((path) => path !== folder && isWithin(path, folder)) && existsSync(folder),
  );
  // In memory, what a command wrote outside its tree would count against no process, and the kernel would kill another.
  const emptyFolder = () => mkdtempSync(join(location.temporary, "empty-"));
  mkdirSync(location.temporary, { recursive: true });
  const layers = [
    ...toolchain.map((path) => ({ path, args: ["--ro-bind-try", path, path] })),
    ...hidden.map((path) => ({ path, args: ["--bind", emptyFolder(), path] })),
    ...mounts.map(({ path, writable }) => ({ path, args: [writable ? "--bind" : "--ro-bind", path, path] })),
  ];
  const { uid, gid } = sandboxUser();
  const tree = location.atFixedPath ? FIXED_TREE : location.tree;
  return [
    ["--unshare-all", "--die-with-parent", "--as-pid-1", "--cap-drop", "ALL"],
    ["--unshare-user", "--uid", String(uid), "--gid", String(gid)],
    network ? ["--share-net"] : [],
    ["--bind", emptyFolder(), "/", "--dir", "/tmp", "--dir", "/var/tmp"],
    ...SYSTEM_FOLDERS.map(showSystemFolder),
    ["--proc", "/proc", "--dev", "/dev", "--bind", emptyFolder(), "/dev/shm"],
    // The kernel's settings obey the user id alone, and a worker may be root.
    ["--ro-bind", "/proc/sys", "/proc/sys"],
    // Parents first, so that the most specific rule holds.
    ...layers.sort((a, b) => a.path.length - b.path.length).map((layer) => layer.args),
    ["--perms", "0644", "--ro-bind-data", String(PASSWD_FD), "/etc/passwd"],
    ...location.readable.map((path) => ["--ro-bind", path, path]),
    ["--bind", location.home, SANDBOX_HOME, "--bind", location.tree, tree],
    location.atFixedPath ? [] : ["--symlink", tree, FIXED_TREE],
    ["--remount-ro", "/dev", "--chdir", tree, "--"],
  ].flat();
}

/** The sandbox's /etc/passwd. Java takes the home directory from there, and Postgres needs its user to have a name. */
export function describeUsers(): string {
  const { name, uid, gid } = sandboxUser();
  return `root:x:0:0::/root:/bin/sh\n${name}:x:${uid}:${gid}::${SANDBOX_HOME}:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n`;
}

function showSystemFolder(path: string): string[] {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return [];
  return stats.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path];
}
