import { Fault } from "../core/errors.ts";
import type { CommandResult } from "../process/types.ts";
import type { Checkout } from "./checkout.ts";
import { runInCheckout, type WorkspaceConfig } from "./config.ts";
import { findFiles, readFileInside, removeFileInside } from "./tree-files.ts";
import type { Workspace } from "./types.ts";

/** A tree that one check run has to itself. */
export interface Tree extends Workspace {
  /** Called once no command runs in it. */
  dispose: () => Promise<void>;
}

/** A tree from `open` until `release`. */
export class Lease {
  /** The signal of the check run that has it. */
  readonly owner: AbortSignal;
  readonly workspace: Workspace;
  readonly #tree: Tree;
  readonly #ended = new AbortController();
  readonly #running = new Set<Promise<CommandResult>>();

  constructor(tree: Tree, owner: AbortSignal) {
    const { dispose: _, ...workspace } = tree;
    this.owner = owner;
    this.#tree = tree;
    this.workspace = {
      ...workspace,
      run: (command, options) => {
        const result = tree.run(command, {
          ...options,
          signal: AbortSignal.any([options.signal, this.#ended.signal]),
        });
        this.#running.add(result);
        return result.finally(() => this.#running.delete(result));
      },
    };
  }

  /** A command that is still running is stopped, so that it cannot write into the next check's tree. */
  async end(): Promise<void> {
    this.#ended.abort(new Fault("The workspace was used after its check had ended."));
    await Promise.allSettled(this.#running);
    await this.#tree.dispose();
  }
}

/** A checkout that commands write into, and that the worker sees as they do. */
export function writableTree(config: WorkspaceConfig, checkout: Checkout, giveBack: () => void): Tree {
  const { tree, home } = checkout;
  return {
    path: tree,
    run: (command, options) => runInCheckout(config, { tree, home }, command, options),
    find: (glob) => findFiles(tree, glob),
    read: (path, maxBytes) => readFileInside(tree, path, maxBytes),
    remove: (path) => removeFileInside(tree, path),
    async clear(glob) {
      for (const path of await findFiles(tree, glob)) await removeFileInside(tree, path);
    },
    dispose: async () => giveBack(),
  };
}
