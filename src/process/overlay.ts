import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";

/** Read-only folders shown as one writable folder. Only the command sees it: it is mounted in that command's own namespace. */
export interface Overlay {
  /** A new folder, on the same volume as the layers. */
  folder: string;
  /** The topmost first. None may change while a command runs. */
  layers: string[];
}

/** Where the command finds the layers merged. */
export const mergedFolder = ({ folder }: Overlay): string => join(folder, "merged");
/** Where the worker finds what commands wrote. */
export const upperFolder = ({ folder }: Overlay): string => join(folder, "upper");

/** The layers are named by links, since the options of a mount cannot hold every path. */
export function createOverlay(overlay: Overlay): Overlay {
  for (const folder of [mergedFolder(overlay), upperFolder(overlay)]) mkdirSync(folder, { recursive: true });
  for (const [index, layer] of overlay.layers.entries())
    symlinkSync(layer, join(overlay.folder, String(index)));
  return overlay;
}

let mounts = 0;

/** The program and arguments that mount an overlay and then become `command`. They must start in `overlay.folder`. */
export function withOverlay({ folder, layers }: Overlay, command: string[]): string[] {
  // Without `volatile`, unmounting would flush the whole volume. With it, a work folder serves only once.
  const work = `work-${++mounts}`;
  mkdirSync(join(folder, work));
  const options = `userxattr,volatile,lowerdir=${[...layers.keys()].join(":")},upperdir=upper,workdir=${work}`;
  const script = `mount -n -t overlay -o ${options} overlay merged && exec "$@"`;
  // Debian's bubblewrap cannot mount an overlay by itself.
  return ["unshare", "--user", "--map-root-user", "--mount", "/bin/sh", "-c", script, "sh", ...command];
}
