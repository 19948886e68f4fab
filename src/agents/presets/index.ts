import { Fault } from "../../core/errors.ts";
import type { CommandAgent, PresetSettings } from "../../core/policy/agent.ts";
import { succeeded } from "../../process/command.ts";
import { throwIfDiskFilled } from "../../process/disk-space.ts";
import { BoundedOutput, lastLines, readable } from "../../process/output.ts";
import type { CommandResult } from "../../process/types.ts";
import type { Workspace } from "../../workspace/types.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import type { Failure, Preset } from "./types.ts";

const PRESETS: Record<PresetSettings["name"], Preset> = { "claude-code": claudeCode, codex };
/** The shell's exit code for a program that it cannot find. */
const NOT_FOUND = 127;
/** Why a CLI failed is among this many of its last events. */
const LAST_EVENTS = 10;

interface PresetRun {
  agent: CommandAgent;
  prompt: string;
  signal: AbortSignal;
  log: (text: string) => void;
}

/** Throws if the worker lacks the key, so that no checkout is made in vain. */
export function requireKey({ name, apiKeyEnv }: PresetSettings): void {
  if (process.env[apiKeyEnv]) return;
  throw new Fault(
    `${PRESETS[name].title} needs a key, but ${apiKeyEnv} is not set on the worker. Set it, then run \`gatefleet retry\`.`,
    { origin: "model" },
  );
}

/** Runs a coding agent's CLI on the prompt, and logs what it did. Throws a Fault for a failure that it can name. */
export async function runPreset(
  workspace: Workspace,
  settings: PresetSettings,
  { agent, prompt, signal, log }: PresetRun,
): Promise<CommandResult> {
  const preset = PRESETS[settings.name];
  // A fault names a command by its first line.
  const run = `# ${preset.title}\nset -e${preset.script(agent.run, settings, workspace.path)}`;
  const stdout = new BoundedOutput();
  const raw = await workspace.run(
    { ...agent, run, env: [settings.apiKeyEnv, ...preset.env, ...agent.env] },
    {
      timeoutSeconds: agent.timeoutSeconds,
      signal,
      stdin: prompt,
      variables: preset.variables,
      quotesOthers: true,
      // This keeps stderr out of the events.
      maxStdoutBytes: 0,
      onOutput: (chunk) => stdout.add(chunk),
    },
  );
  const result = { ...raw, output: transcribe(preset, raw.output) };
  log(result.output);
  throwIfDiskFilled(result);
  if (succeeded(result) || result.ending.kind !== "exited") return result;

  const failure = preset.readFailure(stdout.text().split("\n").slice(-LAST_EVENTS).map(parseEvent));
  if (failure) throw faultOf(failure, preset, settings);
  if (result.ending.code !== NOT_FOUND) return result;
  throw new Fault(
    `${preset.title} is not installed on the worker, or \`${agent.run}\` is not on its PATH. ` +
      `Run \`npm install --global ${preset.npmPackage}\`, then \`gatefleet retry\`.\n${lastLines(result.output)}`,
  );
}

/** Puts the events into words, and keeps every other line. JSON may have hidden control characters until now. */
function transcribe(preset: Preset, output: string): string {
  const parts = output.split("\n").flatMap((line) => {
    const event = line.startsWith("{") ? parseEvent(line) : undefined;
    return event === undefined ? line : preset.describe(event);
  });
  return readable(
    parts
      .map((part) => part.trimEnd())
      .filter(Boolean)
      .join("\n"),
  );
}

function parseEvent(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** The message is not cut, since half a secret could not be masked. */
function faultOf({ kind, message }: Failure, { title }: Preset, { apiKeyEnv }: PresetSettings): Fault {
  const reason = {
    outage: `${title}'s model is unavailable`,
    key: `${title}'s key was refused. Correct ${apiKeyEnv} on the worker, then run \`gatefleet retry\``,
    quota: `${title}'s key, ${apiKeyEnv}, has no quota left. Add some, then run \`gatefleet retry\``,
    other: `${title} failed`,
  }[kind];
  return new Fault(`${reason}: ${message}`, {
    origin: kind === "other" ? "agent" : "model",
    transient: kind === "outage",
  });
}
