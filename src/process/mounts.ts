import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, relative, resolve } from "node:path";
import { Fault } from "../core/errors.ts";

export interface Mount {
  path: string;
  writable: boolean;
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

/** Reads a policy's `mounts`: PATH or PATH:rw, where PATH is absolute or starts with ~. */
export function parseMounts(mounts: string[]): Mount[] {
  return mounts.map((mount) => {
    const path = mount.replace(/:r[ow]$/, "").replace(/^~(?=\/|$)/, homedir);
    if (!existsSync(path)) {
      throw new Fault(
        `The mount "${mount}" does not exist on this worker. Create it, or correct the policy.`,
      );
    }
    return { path: resolve(path), writable: mount.endsWith(":rw") };
  });
}

/** Shell code that makes mounts from the worker's home appear in the command's own, where tools look for them. */
export function homeLinks(mounts: Mount[]): string {
  return mounts
    .filter(({ path }) => isWithin(homedir(), dirname(path)))
    .map(({ path }) => {
      const name = relative(homedir(), path);
      const [link, parent] = [name, dirname(name)].map((part) => `"$HOME"/${quote(part)}`);
      // If a parent folder is already linked, this path is the mount itself (-ef), and must not be removed.
      return `[ ${link} -ef ${quote(path)} ] || { mkdir -p ${parent} && rm -rf ${link} && ln -s ${quote(path)} ${link}; }; `;
    })
    .join("");
}

export function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
