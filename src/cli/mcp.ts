import { readConfig } from "../config.ts";
import { describeLeftOut, reportOnWorkingTree } from "../core/agent-report.ts";
import { FleetClient } from "../mcp/fleet-client.ts";
import type { PreparedCheck } from "../mcp/running-check.ts";
import { serveMcp } from "../mcp/server.ts";
import { LocalRepository } from "./local-repository.ts";
import { judgeForAgent, makeAgentRequest } from "./run/for-agent.ts";
import { digestOf, workingTreeHead } from "./run/request.ts";
import { untilSignalled } from "./signals.ts";
import { version } from "../version.ts";

export async function mcp({ repo }: { repo?: string }): Promise<void> {
  const config = readConfig();
  const { GATEFLEET_URL, GATEFLEET_TOKEN } = process.env;
  const fleet = new FleetClient(GATEFLEET_URL || `http://127.0.0.1:${config.port}`, GATEFLEET_TOKEN);

  async function prepareCheck(): Promise<PreparedCheck | null> {
    const repository = await LocalRepository.find(repo);
    const request = await makeAgentRequest(repository, await workingTreeHead(repository));
    if (!request) return null;
    return {
      id: digestOf(request),
      async run(signal) {
        const report = reportOnWorkingTree(await judgeForAgent(request, config, signal));
        return [report, describeLeftOut(request.leftOut)].filter(Boolean).join("\n\n");
      },
    };
  }
  await serveMcp({ version, fleet, prepareCheck }, untilSignalled());
}
