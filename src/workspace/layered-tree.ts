import { statSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../core/errors.ts";
import { quote } from "../process/mounts.ts";
import { createOverlay, mergedFolder, upperFolder } from "../process/overlay.ts";
import { FIXED_TREE } from "../process/sandbox.ts";
import { isNoSpaceError } from "../process/write-failure.ts";
import { BuildCache, outdatesBuilds } from "./build-cache.ts";
import type { Checkout } from "./checkout.ts";
import { runInCheckout, type WorkspaceConfig } from "./config.ts";
import type { Tree } from "./lease.ts";
import type { Prepared } from "./snapshot.ts";
import { findFiles, readFileInside } from "./tree-files.ts";

export interface Layers {
  commit: string;
  /** It is at that commit, and nothing writes to it. */
  checkout: Checkout;
  prepared: Prepared | undefined;
  buildKey: string | undefined;
}

/** A command line has a limit. Reports beyond it stay, but are not read unless the command writes to them. */
const MAX_REMOVALS = 200;

const inodeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.ino;

/** A tree that takes no time to make: an overlay of what `setup` made, a checkout, and the base's build caches. */
export async function layeredTree(
  config: WorkspaceConfig,
  { commit, checkout, prepared, buildKey }: Layers,
): Promise<Tree> {
  const { scratch, request } = config;
  const builds = buildKey === undefined ? undefined : new BuildCache(config, buildKey);
  const built = await builds?.find(commit);
  const unpin = built && scratch.pin(built);
  const layers = [prepared?.snapshot.folder, checkout.folder, built].filter((layer) => layer !== undefined);
  const inodes = layers.map(inodeOf);
  const overlay = createOverlay({ folder: scratch.newPath(), layers });
  const [merged, written] = [mergedFolder(overlay), join(upperFolder(overlay), "tree")];
  // Compilers' caches hold the tree's path, so it is the same as for `setup` and for every other run.
  const place = { tree: join(merged, "tree"), home: join(merged, "home"), overlay, atFixedPath: true };
  const coldGo = prepared && outdatesBuilds(prepared.changes) && { GOCACHE: "/tmp/go-build" };
  const removals: string[] = [];
  let hasFinished = false;

  /** Pruning spares what is pinned, but may have chosen a layer just before that. */
  function requireLayers(): void {
    if (layers.every((layer, index) => inodes[index] && inodeOf(layer) === inodes[index])) return;
    throw new Fault("A cache was pruned while a command used it.", { transient: true });
  }

  return {
    path: FIXED_TREE,
    async run(command, options) {
      // Only a process inside the overlay can remove a layer's file from it.
      const paths = removals.splice(0).map(quote).join(" ");
      const run = paths ? `rm -rf -- ${paths}\n${command.run}` : command.run;
      const variables = { ...coldGo, ...options.variables };
      const result = await runInCheckout(
        config,
        place,
        { ...command, run },
        { ...options, variables },
      ).finally(requireLayers);
      hasFinished = result.ending.kind === "exited" && result.fullFolder === undefined;
      return result;
    },
    find: (glob) => findFiles(written, glob),
    read: (path, maxBytes) => readFileInside(written, path, maxBytes),
    remove: async (path) => void removals.push(path),
    clear: async (glob) =>
      void removals.push(...(await findFiles(checkout.tree, glob)).slice(0, MAX_REMOVALS)),
    async dispose() {
      try {
        if (commit === request.base && hasFinished && !built) await builds?.keep(upperFolder(overlay));
      } catch (error) {
        // The run's result must not be lost for want of a cache.
        if (!isNoSpaceError(error)) throw error;
      } finally {
        if (unpin) unpin();
        scratch.discard(overlay.folder);
      }
    },
  };
}
