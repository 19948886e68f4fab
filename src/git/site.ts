import { join } from "node:path";
import { runCommand } from "../process/command.ts";
import type { Command, CommandResult, RunOptions, SandboxMode } from "../process/types.ts";
import type { Checkout } from "./checkout.ts";
import type { Store } from "./objects.ts";
import type { Scratch } from "./scratch.ts";
import type { WorkspaceRequest } from "./types.ts";

/** All that the trees of one gate run or agent run have in common. */
export interface Site {
  /** gatefleet's data directory. */
  home: string;
  sandbox: SandboxMode;
  guardNetwork: (() => Promise<void>) | undefined;
  store: Store;
  scratch: Scratch;
  /** Holds the project's idle checkouts and setup caches. */
  projectFolder: string;
  request: WorkspaceRequest;
}

export async function runIn(
  { home, sandbox, guardNetwork, store, request }: Site,
  checkout: Checkout,
  command: Command,
  options: RunOptions,
  atFixedPath = false,
): Promise<CommandResult> {
  if (command.network && sandbox === "bwrap") await guardNetwork?.();
  const place = {
    sandbox,
    tree: checkout.tree,
    home: checkout.home,
    readable: [join(store.gitDir, "objects")],
    hidden: [home],
    variables: { GATEFLEET_BASE: request.base, GATEFLEET_HEAD: request.head },
    atFixedPath,
  };
  return runCommand(request.passVariables ? command : { ...command, env: [] }, place, options);
}
