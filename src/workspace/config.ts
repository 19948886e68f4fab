import { join } from "node:path";
import { runCommand } from "../process/command.ts";
import type { Command, CommandResult, RunLocation, SandboxMode } from "../process/types.ts";
import { rethrowDiskFull } from "../process/write-failure.ts";
import type { BareRepository } from "../git/bare-repository.ts";
import type { Scratch } from "./scratch.ts";
import type { WorkspaceRequest, WorkspaceRunOptions } from "./types.ts";

/** What the workspaces of one gate run or agent run share. */
export interface WorkspaceConfig {
  /** gatefleet's data directory. */
  home: string;
  sandbox: SandboxMode;
  guardNetwork: (() => Promise<void>) | undefined;
  /** Null if a tree can be an overlay here. Otherwise why it must be a copy. */
  probeOverlay: () => Promise<string | null>;
  bare: BareRepository;
  scratch: Scratch;
  /** Holds the project's idle checkouts and setup caches. */
  projectFolder: string;
  request: WorkspaceRequest;
}

export async function runInCheckout(
  { home, sandbox, guardNetwork, bare, scratch, request }: WorkspaceConfig,
  place: Pick<RunLocation, "tree" | "home" | "overlay" | "atFixedPath">,
  command: Command,
  { variables, heading, ...options }: WorkspaceRunOptions,
): Promise<CommandResult> {
  if (command.network && sandbox === "bwrap") await guardNetwork?.();
  const location = {
    ...place,
    sandbox,
    temporary: scratch.newPath(),
    readable: [join(bare.gitDir, "objects")],
    hidden: [home],
    variables: { GATEFLEET_BASE: request.base, GATEFLEET_HEAD: request.head, ...variables },
  };
  if (heading) options.onStart = (readOutput) => request.logLive?.(() => `${heading}\n${readOutput()}`);
  const result = await runCommand(
    request.passVariables ? command : { ...command, env: [] },
    location,
    options,
  )
    .catch(rethrowDiskFull)
    .finally(() => scratch.discard(location.temporary));
  if (heading) request.log(`${heading}\n${result.output}`);
  return result;
}
