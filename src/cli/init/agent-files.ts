import { readFileSync } from "node:fs";
import { addToJson, addToToml, type Edit } from "./merge-settings.ts";

export type AgentName = "claude" | "codex";

/** One of an agent's files, and what gatefleet adds to it. */
export interface AgentFile {
  path: string;
  adds: string;
  edit: Edit;
}

/** Seconds. The agents' own ten minutes would cut a long test run short, and let the agent stop unjudged. */
const STOP_TIMEOUT = 3600;

/** Codex starts a server with few variables, unless it is told to pass others on. */
const CODEX_SERVER = `[mcp_servers.gatefleet]
command = "gatefleet"
args = ["mcp"]
env_vars = ["GATEFLEET_URL", "GATEFLEET_TOKEN", "GATEFLEET_HOME", "GATEFLEET_SANDBOX", "XDG_DATA_HOME"]
`;

const addHook = (event: string, more?: object) =>
  addToJson(["hooks", event], {
    item: { hooks: [{ type: "command", command: "gatefleet hook", ...more }] },
    // The user may have changed it, as to `npx gatefleet hook`.
    isThere: (item) => /gatefleet\S* hook\b/.test(JSON.stringify(item)),
  });

/** Both agents read hooks in this form. */
const hooksIn = (path: string): AgentFile => ({
  path,
  adds: "the hook",
  edit: (text) => addHook("Stop", { timeout: STOP_TIMEOUT })(addHook("SessionStart")(text)),
});

export function filesOf(agent: AgentName, force: boolean): AgentFile[] {
  const skillIn = (folder: string): AgentFile => ({
    path: `${folder}/skills/gatefleet/SKILL.md`,
    adds: "the skill",
    edit: (text) => (text && !force ? text : readFileSync(new URL("SKILL.md", import.meta.url), "utf8")),
  });
  const server = { command: "gatefleet", args: ["mcp"] };
  return agent === "claude"
    ? [
        hooksIn(".claude/settings.json"),
        {
          path: ".mcp.json",
          adds: "the MCP server",
          edit: addToJson(["mcpServers", "gatefleet"], { value: server }),
        },
        skillIn(".claude"),
      ]
    : [
        hooksIn(".codex/hooks.json"),
        {
          path: ".codex/config.toml",
          adds: "the MCP server",
          edit: addToToml("mcp_servers", "gatefleet", CODEX_SERVER),
        },
        skillIn(".agents"),
      ];
}

/** What each agent asks of its user before it uses a repository's settings. */
export const FIRST_START: Record<AgentName, string> = {
  claude: "Start `claude` here, and allow the gatefleet server when it asks.",
  codex: "Start `codex` here, trust the folder, and then trust the two hooks under /hooks.",
};
