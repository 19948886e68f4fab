import { join } from "node:path";
import { Fault } from "../core/errors.ts";
import { isWithin } from "../process/mounts.ts";
import { rethrowDiskFull } from "../process/write-failure.ts";
import { Checkout } from "./checkout.ts";
import { findPlaceholders, requireFetched } from "./placeholders.ts";
import { carryOver, type Prepared, prepare } from "./setup.ts";
import { type WorkspaceConfig, runInCheckout } from "./config.ts";
import { isUsable, restoreSnapshot } from "./snapshot.ts";
import { findFiles, readFileInside, removeFileInside } from "./tree-files.ts";
import { type OpenOptions, SetupFailure, type Workspace, type Workspaces } from "./types.ts";

/** One checkout, from `open` until `release`. */
interface Lease {
  checkout: Checkout;
  /** The signal of the check run that has it. */
  owner: AbortSignal;
  ended: AbortController;
  running: Set<Promise<unknown>>;
}

/** `loadConfig` is called on first use, so a gate that asks for no tree costs nothing. */
export function createWorkspaces(loadConfig: () => Promise<WorkspaceConfig>): Workspaces {
  let loaded: WorkspaceConfig | undefined;
  const free: Checkout[] = [];
  const leases = new Set<Lease>();
  const outcomes = new Map<string, Prepared | SetupFailure | Fault>();
  const ownSnapshots: string[] = [];
  let closed = false;

  // Calls run one at a time, so that setup runs once and no tree is given back while it is being made.
  let turn: Promise<unknown> = Promise.resolve();
  function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = turn.then(work);
    turn = result.catch(() => {});
    return result;
  }

  async function setUp(config: WorkspaceConfig, checkout: Checkout, commit: string) {
    if (!config.request.setup) return undefined;
    const known = outcomes.get(commit);
    if (known instanceof Error || (known && isUsable(known.snapshot, checkout))) return known;
    const outcome = await prepare(config, config.request.setup, checkout, commit).catch((error: unknown) => {
      if (error instanceof SetupFailure || error instanceof Fault) return error;
      throw error;
    });
    if ("snapshot" in outcome && isWithin(config.scratch.path, outcome.snapshot.folder))
      ownSnapshots.push(outcome.snapshot.folder);
    outcomes.set(commit, outcome);
    return outcome;
  }

  function takeCheckout(config: WorkspaceConfig, commit: string): Checkout {
    const known = outcomes.get(commit);
    const boundTo = known && "snapshot" in known ? known.snapshot.boundTo : null;
    const [checkout] = free.splice(
      free.findIndex(({ folder }) => folder === boundTo),
      1,
    );
    return (
      checkout ??
      new Checkout(
        config.bare,
        config.scratch,
        join(config.projectFolder, "checkouts"),
        config.request.refs ?? new Map(),
      )
    );
  }

  async function open(options: OpenOptions): Promise<Workspace> {
    if (closed) throw new Fault("A workspace was asked for after its check had ended.");
    loaded ??= await loadConfig();
    const { signal = loaded.request.signal, log = loaded.request.log } = options;
    const config = { ...loaded, request: { ...loaded.request, signal, log } };
    const { request, scratch } = config;
    const commit = typeof options.commit === "object" ? options.commit.id : request[options.commit ?? "head"];
    const setUpOn = options.baseSetup ? request.base : commit;
    const checkout = takeCheckout(config, setUpOn);
    const lease: Lease = { checkout, owner: signal, ended: new AbortController(), running: new Set() };
    leases.add(lease);

    let outcome = await setUp(config, checkout, setUpOn);
    if (outcome instanceof Error) {
      // A base that cannot be set up may be what the change mends. A scanner that needed it will say so.
      const optional = options.evenIfSetupFails || (options.baseSetup && outcome instanceof Fault);
      if (!optional || (outcome instanceof Fault && outcome.details.transient)) throw outcome;
    }
    if (outcome && "snapshot" in outcome && setUpOn !== commit)
      outcome = await carryOver(config, outcome.snapshot, commit);
    const placeholders = await findPlaceholders(checkout, await checkout.reset(commit, signal), signal);
    if (outcome && "snapshot" in outcome) {
      const restoreTracked = options.restoreTracked ?? false;
      await restoreSnapshot(outcome.snapshot, checkout, { ...outcome, restoreTracked, signal }, scratch);
    }
    if (!options.evenIfSetupFails) {
      // `restoreTracked` puts the committed Git LFS pointers back on purpose, so they do not count as missing.
      const needed = options.restoreTracked ? { ...placeholders, largeFiles: [] } : placeholders;
      await requireFetched(checkout.tree, needed, request.setup?.notNeeded);
    }
    return toWorkspace(config, lease);
  }

  async function release(signal?: AbortSignal): Promise<void> {
    for (const lease of leases) {
      const { checkout, owner, ended, running } = lease;
      if (signal && owner !== signal) continue;
      leases.delete(lease);
      ended.abort(new Fault("The workspace was used after its check had ended."));
      await Promise.allSettled(running);
      free.push(checkout);
    }
  }

  return {
    open: (options = {}) => inTurn(() => open(options).catch(rethrowDiskFull)),
    release: (signal) => inTurn(() => release(signal)),
    close: () =>
      inTurn(async () => {
        closed = true;
        await release();
        for (const checkout of free.splice(0)) checkout.returnToPool();
        for (const folder of ownSnapshots.splice(0)) loaded?.scratch.discard(folder);
      }),
  };
}

/** A command that is still running when the lease ends is stopped, so that it cannot write into the next check's tree. */
function toWorkspace(config: WorkspaceConfig, { checkout, ended, running }: Lease): Workspace {
  const { tree } = checkout;
  return {
    path: tree,
    run(command, options) {
      const signal = AbortSignal.any([options.signal, ended.signal]);
      const result = runInCheckout(config, checkout, command, { ...options, signal });
      running.add(result);
      return result.finally(() => running.delete(result));
    },
    find: (glob) => findFiles(tree, glob),
    read: (path, maxBytes) => readFileInside(tree, path, maxBytes),
    remove: (path) => removeFileInside(tree, path),
  };
}
