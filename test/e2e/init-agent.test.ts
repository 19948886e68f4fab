import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { describe, expect, it } from "vitest";
import { openWorkingTree } from "../support/working-tree.ts";

const HOOK = { type: "command", command: "gatefleet hook" };

function open(files) {
  const tree = openWorkingTree({ files });
  return { ...tree, read: (name) => readFileSync(join(tree.path, name), "utf8") };
}

describe("gatefleet init --agent", () => {
  it("adds to Claude Code's settings, keeps what is there, and does nothing the second time", async () => {
    const lint = { hooks: [{ type: "command", command: "lint" }] };
    const settings = JSON.stringify({ model: "opus", hooks: { Stop: [lint] } }, null, "\t");
    const { cli, read, git, commit } = open({
      ".claude/settings.json": `\uFEFF${settings.replaceAll("\n", "\r\n")}\r\n`,
      ".mcp.json": '{\n    "mcpServers": {\n        "db": { "command": "db" }\n    }\n}\n',
    });
    const { code, stdout } = await cli("init", "--agent", "claude");
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /Kept .*gatefleet.yaml\.\nAdded the hook to .*\nAdded the MCP server to .*\nWrote .*SKILL.md/,
    );
    expect(JSON.parse(read(".claude/settings.json"))).toEqual({
      model: "opus",
      hooks: { Stop: [lint, { hooks: [{ ...HOOK, timeout: 3600 }] }], SessionStart: [{ hooks: [HOOK] }] },
    });
    expect(read(".claude/settings.json")).not.toMatch(/[^\r]\n|^ /m);
    expect(JSON.parse(read(".mcp.json")).mcpServers).toEqual({
      db: { command: "db" },
      gatefleet: { command: "gatefleet", args: ["mcp"] },
    });
    expect(read(".claude/skills/gatefleet/SKILL.md")).toMatch(/^---\nname: gatefleet\ndescription: /);

    commit({
      ".claude/settings.json": read(".claude/settings.json").replaceAll(
        "gatefleet hook",
        "npx gatefleet@1 hook",
      ),
      ".claude/skills/gatefleet/SKILL.md": "Our own words.\n",
    });
    const again = await cli("init", "--agent", "claude", "--json");
    expect(again.json.files.map(({ action }) => action)).toEqual(["kept", "kept", "kept"]);
    expect(git("status", "--short")).toBe("");
  });

  it("writes a policy and Codex's settings, and keeps their comments", async () => {
    const config = '# Ours.\nmodel = "small"\n\n[mcp_servers.db]\ncommand = "db" # Local.';
    const { cli, read, commit } = open({
      ".codex/config.toml": config,
      "package.json": '{"scripts":{"test":"node --test"}}',
    });
    commit({ "gatefleet.yaml": null });
    expect((await cli("init", "--agent", "codex")).stdout).toMatch(
      /gatefleet.yaml for npm[^]*Commit these files[^]*\/hooks/,
    );
    expect(read(".codex/config.toml").startsWith(config)).toBe(true);
    expect(parseToml(read(".codex/config.toml")).mcp_servers).toMatchObject({
      db: {},
      gatefleet: { args: ["mcp"] },
    });
    expect(JSON.parse(read(".codex/hooks.json")).hooks.Stop[0].hooks[0]).toMatchObject(HOOK);
    expect(read(".agents/skills/gatefleet/SKILL.md")).toContain("`check`");
  });

  it.each([
    ["claude", ".mcp.json", '{\n  "mcpServers": {\n}', "line 3 is not valid JSON"],
    ["claude", ".mcp.json", "[]", "it is not a JSON object"],
    ["claude", ".mcp.json", Buffer.from('{"caf\xe9": 1}', "latin1"), "not valid for encoding utf-8"],
    ["claude", ".claude/settings.json", '{ "hooks": { "Stop": "lint" } }', "hooks.Stop is not a list"],
    ["codex", ".codex/config.toml", 'mcp_servers = { db = { command = "db" } }', "[mcp_servers.NAME]"],
    ["codex", ".codex/config.toml", "model = ", "Invalid TOML"],
  ])("writes nothing for %s if %s is %s", async (agent, name, content, why) => {
    const { cli, git, commit, path } = open({ [name]: content });
    commit({ "gatefleet.yaml": null });
    const { code, stderr } = await cli("init", "--agent", agent);
    expect(stderr).toContain(join(path, name));
    expect(stderr).toContain(why);
    expect([code, git("status", "--short"), existsSync(join(path, ".agents"))]).toEqual([2, "", false]);
  });
});
