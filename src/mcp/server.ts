import { once } from "node:events";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { RunningCheck } from "./running-check.ts";
import { registerTools, type ToolContext } from "./tools.ts";

const INSTRUCTIONS =
  "gatefleet judges code changes by a repository's tests and scanners. `check` judges your working tree. " +
  "The other tools are for a team's fleet, and are needed only if your user asks you to submit.";

/** Serves the tools on stdio until the client leaves or the signal ends it. A check that is still running is stopped. */
export async function serveMcp(
  { version, ...context }: Omit<ToolContext, "running"> & { version: string },
  signal: AbortSignal,
): Promise<void> {
  const running = new RunningCheck();
  const connection = serveStdio(() => {
    const server = new McpServer({ name: "gatefleet", version }, { instructions: INSTRUCTIONS });
    registerTools(server, { ...context, running });
    return server;
  });
  await Promise.allSettled([once(process.stdin, "end", { signal })]);
  await connection.close();
  await running.close();
}
