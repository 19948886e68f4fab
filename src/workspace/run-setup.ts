import type { Setup } from "../core/policy/setup.ts";
import { shortCommit } from "../core/text.ts";
import { describeFailure, succeeded } from "../process/command.ts";
import type { CommandResult } from "../process/types.ts";
import { throwIfOutOfSpace } from "../process/write-failure.ts";
import type { Checkout } from "./checkout.ts";
import { type WorkspaceConfig, runInCheckout } from "./config.ts";
import { findPipOutage, looksLikeOutage, pipFoundNothing, withPipLog } from "./outage.ts";
import { type Snapshot, takeSnapshot } from "./snapshot.ts";

export type SetupRun =
  | { snapshot: Snapshot }
  | {
      snapshot?: undefined;
      result: CommandResult;
      /** If a registry or the network is to blame: how setup ended, in words. */
      outage: string | undefined;
    };

/** Runs `setup` on a commit. Throws a transient fault if it is killed from outside or the disk fills up. */
export async function runSetup(
  config: WorkspaceConfig,
  setup: Setup,
  checkout: Checkout,
  commit: string,
): Promise<SetupRun> {
  const { signal } = config.request;

  async function run(line: string) {
    const manifest = await checkout.reset(commit, signal);
    const heading = `setup on ${shortCommit(commit)}: ${setup.run}`;
    const options = { timeoutSeconds: setup.timeoutSeconds, signal, heading };
    const place = { tree: checkout.tree, home: checkout.home, atFixedPath: true };
    const result = await runInCheckout(config, place, { ...setup, run: line }, options);
    throwIfOutOfSpace(result);
    return { manifest, result };
  }

  let { manifest, result } = await run(setup.run);
  let pipOutage: string | undefined;
  if (!succeeded(result) && pipFoundNothing(result.output)) {
    ({ manifest, result } = await run(withPipLog(setup.run)));
    pipOutage = await findPipOutage(checkout.home);
  }
  if (succeeded(result)) {
    const source = { manifest, commit, sandboxed: config.sandbox === "bwrap" };
    return { snapshot: await takeSnapshot(checkout, source, config.scratch) };
  }
  const isOutage =
    pipOutage !== undefined || looksLikeOutage(result.output, result.ending.kind === "timed-out");
  return { result, outage: isOutage ? [describeFailure(result), pipOutage].join("\n").trim() : undefined };
}
