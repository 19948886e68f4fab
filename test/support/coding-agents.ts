import { chownSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bin, startProgram } from "./cli.ts";
import { call, MODEL_KEY, startFakeModel } from "./fake-model.ts";
import { hasPrivateNetwork, openPrivateNetwork } from "./private-network.ts";
import { has, hasSandbox } from "./programs.ts";
import { temporaryFolder } from "./temporary.ts";

export const hasAgent = (program) => hasPrivateNetwork && has(program);

/** A reply that ends the agent's turn. */
export const say = (text) => ({ text });
/** A reply that runs a shell line, with the tool that the asking CLI has for it. */
export const shell =
  (command) =>
  ({ provider, body }) => {
    if (provider === "anthropic") return call("Bash", { command });
    if (body.tools) return call("exec_command", { cmd: command });
    // Codex's default model reaches its tools only from JavaScript.
    const input = `text((await tools.exec_command(${JSON.stringify({ cmd: command })})).output)`;
    return { calls: [{ name: "exec", input, freeform: true }] };
  };
/** A reply that calls a tool of an MCP server. */
export const mcp =
  (server, name, input = {}) =>
  ({ provider }) =>
    provider === "anthropic"
      ? call(`mcp__${server}__${name}`, input)
      : { calls: [{ namespace: `mcp__${server}`, name, input }] };

/**
 * A place to run the real `claude` and `codex`, which tests start in no other way: a network namespace with only
 * loopback and the fake model, a temporary home, and none of the tester's variables but PATH.
 *
 *     const { run, requests } = await isolateAgents([shell("touch made"), say("Done.")]);
 *     await run(["claude", "--print", "--dangerously-skip-permissions"], { cwd, input: "Make it." });
 *
 * `script` is as for `startFakeModel`, and each reply in a list may be a function of the request. `gatefleet` is on
 * PATH, and both CLIs find the model and its key by themselves. `uid` is whom a tester who is root runs things as.
 */
export async function isolateAgents(script, { uid } = {}) {
  const { listener, enter } = await openPrivateNetwork();
  const replyTo = (request) => {
    const reply = Array.isArray(script) ? script[Math.min(request.number, script.length - 1)] : script;
    return typeof reply === "function" ? reply(request) : reply;
  };
  const { requests, settings } = await startFakeModel(replyTo, undefined, listener);

  const home = temporaryFolder();
  const own = (path) => (uid === undefined ? undefined : chownSync(path, uid, uid));
  own(home);
  for (const folder of ["bin", ".codex"]) {
    mkdirSync(join(home, folder));
    own(join(home, folder));
  }
  writeFileSync(join(home, "bin/gatefleet"), `#!/bin/sh\nexec '${process.execPath}' '${bin()}' "$@"\n`, {
    mode: 0o755,
  });
  const OPENAI_BASE_URL = settings("openai").baseUrl;
  writeFileSync(
    join(home, ".codex/config.toml"),
    `model = "fake"\nmodel_provider = "fake"\nfeatures.plugins = false\nanalytics.enabled = false\n\n` +
      `[model_providers.fake]\nname = "fake"\nbase_url = "${OPENAI_BASE_URL}"\nenv_key = "OPENAI_API_KEY"\n`,
  );
  own(join(home, ".codex/config.toml"));
  const variables = {
    HOME: home,
    GATEFLEET_HOME: join(home, "gatefleet"),
    GATEFLEET_SANDBOX: hasSandbox ? "bwrap" : "none",
    ANTHROPIC_BASE_URL: new URL(settings("anthropic").baseUrl).origin,
    ANTHROPIC_API_KEY: MODEL_KEY,
    OPENAI_BASE_URL,
    OPENAI_API_KEY: MODEL_KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    // Without it, Claude Code does not let root skip its permission prompts.
    IS_SANDBOX: "1",
  };
  const user = uid === undefined ? [] : ["--setuid", String(uid), "--setgid", String(uid)];

  /** Starts a command line, as `startProgram` does. `env` adds variables, or drops those set to undefined. `path` goes first on PATH. */
  const start = (line, { cwd = home, env, path = [], input } = {}) =>
    startProgram([...enter, ...user, "--", ...line], {
      cwd,
      input,
      env: { ...variables, PATH: [...path, join(home, "bin"), process.env.PATH].join(":"), ...env },
    });
  return { requests, home, variables, start, run: (line, options) => start(line, options).ended };
}
