import { existsSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../core/errors.ts";
import { isWithin } from "../process/mounts.ts";
import { rethrowDiskFull } from "../process/write-failure.ts";
import { Checkout } from "./checkout.ts";
import type { WorkspaceConfig } from "./config.ts";
import { layeredTree } from "./layered-tree.ts";
import { Lease, type Tree, writableTree } from "./lease.ts";
import { findMissing, findPlaceholders } from "./placeholders.ts";
import { carryOver, prepare } from "./setup.ts";
import { fitsWhole, type Prepared, restoreSnapshot, touchChanged } from "./snapshot.ts";
import { type OpenOptions, SetupFailure, type Workspace, type Workspaces } from "./types.ts";

/** `loadConfig` is called on first use, so a gate that asks for no tree costs nothing. */
export function createWorkspaces(loadConfig: () => Promise<WorkspaceConfig>): Workspaces {
  let loading: Promise<WorkspaceConfig> | undefined;
  const free: Checkout[] = [];
  /** By commit: the checkouts that overlays share. */
  const shared = new Map<string, Checkout>();
  const touched = new WeakSet<Prepared>();
  const leases = new Set<Lease>();
  const outcomes = new Map<string, Prepared | SetupFailure | Fault>();
  /** What lets go of each snapshot. */
  const cleanUps: (() => unknown)[] = [];
  let closed = false;

  /** The trees that are on their way, and whose they are. */
  const opening = new Map<Promise<unknown>, AbortSignal | undefined>();
  const turns = new Map<string, Promise<unknown>>();

  function inTurn<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const result = (turns.get(name) ?? Promise.resolve()).then(work);
    turns.set(
      name,
      result.catch(() => {}),
    );
    return result;
  }

  /** Lends a checkout to `use`, which gives it back unless it throws. */
  async function withCheckout<Result>(
    { bare, scratch, projectFolder, request }: WorkspaceConfig,
    boundTo: string | null,
    use: (checkout: Checkout) => Promise<Result>,
  ): Promise<Result> {
    const index = free.findIndex(({ folder }) => folder === boundTo);
    const [
      checkout = new Checkout(bare, scratch, join(projectFolder, "checkouts"), request.refs ?? new Map()),
    ] = free.splice(index, 1);
    try {
      return await use(checkout);
    } catch (error) {
      free.push(checkout);
      throw error;
    }
  }

  /** A shared snapshot may have been pruned, and the checkout that one is bound to may be in use. */
  function isUsable({ snapshot: { folder, boundTo } }: Prepared): boolean {
    return existsSync(folder) && (boundTo === null || free.some((checkout) => checkout.folder === boundTo));
  }

  async function setUp(config: WorkspaceConfig, commit: string) {
    const { scratch, request } = config;
    const { setup } = request;
    const known = outcomes.get(commit);
    if (!setup || known instanceof Error || (known && isUsable(known))) return known;
    // Two commits may both need the base's setup, which must run once.
    return inTurn("setup", async () => {
      const meanwhile = outcomes.get(commit);
      if (meanwhile && meanwhile !== known) return meanwhile;
      request.signal.throwIfAborted();
      const made = await withCheckout(config, null, async (checkout) => {
        const prepared = await prepare(config, setup, checkout, commit);
        free.push(checkout);
        const { folder } = prepared.snapshot;
        cleanUps.push(isWithin(scratch.path, folder) ? () => scratch.discard(folder) : scratch.pin(folder));
        return prepared;
      }).catch((error: unknown) => {
        if (error instanceof SetupFailure || error instanceof Fault) return error;
        throw error;
      });
      outcomes.set(commit, made);
      return made;
    });
  }

  async function prepareFor(config: WorkspaceConfig, commit: string, options: OpenOptions) {
    const setUpOn = options.baseSetup ? config.request.base : commit;
    const outcome = await setUp(config, setUpOn);
    if (!(outcome instanceof Error))
      return outcome && setUpOn !== commit ? carryOver(config, outcome.snapshot, commit) : outcome;
    // A base that cannot be set up may be what the change mends. A scanner that needed it will say so.
    const optional = options.evenIfSetupFails || (options.baseSetup && outcome instanceof Fault);
    if (!optional || (outcome instanceof Fault && outcome.details.transient)) throw outcome;
    return undefined;
  }

  /** The commit's checkout for overlays. Undefined if `setup` must fill in its submodules or large files, which takes a copy. */
  async function shareCheckout(config: WorkspaceConfig, commit: string): Promise<Checkout | undefined> {
    const { signal, setup } = config.request;
    if (shared.has(commit)) return shared.get(commit);
    return withCheckout(config, null, async (checkout) => {
      const placeholders = await findPlaceholders(
        checkout,
        await checkout.reset(commit, signal, "layer"),
        signal,
      );
      if (await findMissing(checkout.tree, placeholders, setup?.notNeeded)) free.push(checkout);
      else shared.set(commit, checkout);
      return shared.get(commit);
    });
  }

  async function makeTree(config: WorkspaceConfig, commit: string, options: OpenOptions): Promise<Tree> {
    const { request, scratch } = config;
    const { signal } = request;
    const { restoreTracked = false, buildKey } = options;
    const canOverlay = options.forCommands && !(await config.probeOverlay());
    const prepared = await prepareFor(config, commit, options);
    const lower =
      canOverlay &&
      (!prepared || fitsWhole(prepared, restoreTracked)) &&
      (await shareCheckout(config, commit));
    if (lower) {
      // Once is enough, and a layer should not change under a command that already runs on it.
      if (prepared && !touched.has(prepared)) touchChanged(lower, prepared);
      if (prepared) touched.add(prepared);
      return layeredTree(config, { commit, checkout: lower, prepared, buildKey });
    }

    return withCheckout(config, prepared?.snapshot.boundTo ?? null, async (checkout) => {
      const placeholders = await findPlaceholders(checkout, await checkout.reset(commit, signal), signal);
      if (prepared) {
        await restoreSnapshot(prepared, checkout, { restoreTracked, signal }, scratch);
        touchChanged(checkout, prepared);
      }
      // `restoreTracked` puts the committed Git LFS pointers back on purpose, so they do not count as missing.
      const needed = restoreTracked ? { ...placeholders, largeFiles: [] } : placeholders;
      const missing =
        !options.evenIfSetupFails && (await findMissing(checkout.tree, needed, request.setup?.notNeeded));
      if (missing) throw missing;
      return writableTree(config, checkout, () => free.push(checkout));
    });
  }

  async function open(options: OpenOptions): Promise<Workspace> {
    if (closed) throw new Fault("A workspace was asked for after its check had ended.");
    const loaded = await (loading ??= loadConfig());
    const { signal = loaded.request.signal, log = loaded.request.log, logLive } = options;
    const config = { ...loaded, request: { ...loaded.request, signal, log, logLive } };
    const commit =
      typeof options.commit === "object" ? options.commit.id : config.request[options.commit ?? "head"];
    // Without a sandbox, what setup made may be bound to one checkout, which no other commit's tree may take meanwhile.
    const tree = await inTurn(config.sandbox === "none" ? "" : commit, async () => {
      await config.scratch.caughtUp();
      signal.throwIfAborted();
      return makeTree(config, commit, options);
    });
    const lease = new Lease(tree, signal);
    leases.add(lease);
    return lease.workspace;
  }

  async function release(signal?: AbortSignal): Promise<void> {
    // A run that was stopped may have a tree on its way.
    await Promise.allSettled(
      [...opening].flatMap(([tree, owner]) => (!signal || owner === signal ? tree : [])),
    );
    const own = [...leases].filter(({ owner }) => !signal || owner === signal);
    for (const lease of own) leases.delete(lease);
    await Promise.all(own.map((lease) => lease.end()));
  }

  return {
    open(options = {}) {
      const workspace = open(options).catch(rethrowDiskFull);
      opening.set(workspace, options.signal);
      return workspace.finally(() => opening.delete(workspace));
    },
    release,
    async close() {
      closed = true;
      await release();
      for (const cleanUp of cleanUps.splice(0)) cleanUp();
      const checkouts = [...free.splice(0), ...shared.values()];
      shared.clear();
      for (const checkout of checkouts) await checkout.returnToPool();
    },
  };
}
