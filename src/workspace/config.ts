import { join } from "node:path";
import { runCommand } from "../process/command.ts";
import type { Command, CommandResult, SandboxMode } from "../process/types.ts";
import type { Checkout } from "./checkout.ts";
import type { BareRepository } from "../git/bare-repository.ts";
import type { Scratch } from "./scratch.ts";
import type { WorkspaceRequest, WorkspaceRunOptions } from "./types.ts";

/** What the workspaces of one gate run or agent run share. */
export interface WorkspaceConfig {
  /** gatefleet's data directory. */
  home: string;
  sandbox: SandboxMode;
  guardNetwork: (() => Promise<void>) | undefined;
  bare: BareRepository;
  scratch: Scratch;
  /** Holds the project's idle checkouts and setup caches. */
  projectFolder: string;
  request: WorkspaceRequest;
}

export async function runInCheckout(
  { home, sandbox, guardNetwork, bare, request }: WorkspaceConfig,
  checkout: Checkout,
  command: Command,
  { variables, ...options }: WorkspaceRunOptions,
  atFixedPath = false,
): Promise<CommandResult> {
  if (command.network && sandbox === "bwrap") await guardNetwork?.();
  const place = {
    sandbox,
    tree: checkout.tree,
    home: checkout.home,
    readable: [join(bare.gitDir, "objects")],
    hidden: [home],
    variables: { GATEFLEET_BASE: request.base, GATEFLEET_HEAD: request.head, ...variables },
    atFixedPath,
  };
  return runCommand(request.passVariables ? command : { ...command, env: [] }, place, options);
}
