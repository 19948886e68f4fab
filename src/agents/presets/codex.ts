import { z } from "zod";
import type { PresetSettings } from "../../core/policy/agent.ts";
import { quote } from "../../process/mounts.ts";
import { kindOfStatus } from "./status.ts";
import type { Failure, Preset } from "./types.ts";

const DEFAULT_BASE_URL = "https://api.openai.com/v1";
/** The sandbox is the limit, and nobody is there to ask. */
const FLAGS = "exec --json --ephemeral --ignore-rules --dangerously-bypass-approvals-and-sandbox";

const failedTurn = z.object({ type: z.literal("turn.failed"), error: z.object({ message: z.string() }) });

const item = z.union([
  z.object({ text: z.string() }).transform(({ text }) => [text]),
  z.object({ message: z.string() }).transform(({ message }) => [message]),
  z
    .object({ command: z.string(), aggregated_output: z.string() })
    .transform(({ command, aggregated_output }) => [`$ ${command}`, aggregated_output]),
  z.unknown().transform((other) => [JSON.stringify(other)]),
]);
const loggedEvent = z.union([
  z.object({ type: z.literal("item.completed"), item }).transform((event) => event.item),
  z.object({ type: z.literal("error"), message: z.string() }).transform(({ message }) => [message]),
]);

// Codex gives a failure no code. These match only the start of its own message, before anything that it quotes.
const STATUS = /^(?:unexpected status|exceeded retry limit, last status:) (\d{3})/;
const OUTAGE =
  /^(Connection failed|stream disconnected before completion|Error while reading the server response|request timed out|rate limit exceeded|Selected model is at capacity|We.re currently experiencing high demand)/;
const NO_QUOTA = /^(Quota exceeded|You.ve hit your usage limit)/;

function kindOf(message: string): Failure["kind"] {
  if (OUTAGE.test(message)) return "outage";
  if (NO_QUOTA.test(message)) return "quota";
  return kindOfStatus(Number(STATUS.exec(message)?.[1] ?? 0));
}

/** A JSON string is also a TOML string. */
const toml = (value: string) => JSON.stringify(value);

/** The provider is our own, because the retries of the built-in one cannot be limited. */
const configOf = ({ apiKeyEnv }: PresetSettings, checkout: string) => `
model_provider = "gatefleet"
check_for_update_on_startup = false
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
shell_environment_policy.exclude = [${toml(apiKeyEnv)}]
projects.${toml(checkout)}.trust_level = "untrusted"

[features]
apps = false
hooks = false
plugins = false
shell_snapshot = false
skill_mcp_dependency_install = false
unbounded_connection_retries = false

[model_providers.gatefleet]
name = "OpenAI"
base_url = ${toml(process.env.OPENAI_BASE_URL || DEFAULT_BASE_URL)}
env_key = ${toml(apiKeyEnv)}
request_max_retries = 1
stream_max_retries = 2
`;

export const codex: Preset = {
  title: "Codex",
  npmPackage: "@openai/codex",
  env: [],
  variables: {},

  // The settings folder is new, since `setup` may have written to HOME. Codex reads nothing of an untrusted checkout,
  // so its AGENTS.md is copied there.
  script: (program, settings, checkout) => `
    CODEX_HOME=$(mktemp -d "$HOME/codex.XXXXXX")
    printf %s ${quote(configOf(settings, checkout))} > "$CODEX_HOME/config.toml"
    for name in AGENTS.md AGENTS.override.md; do [ ! -f $name ] || cp $name "$CODEX_HOME"; done
    export CODEX_HOME
    exec ${program} ${FLAGS} ${settings.model ? quote(`--model=${settings.model}`) : ""} -`,

  describe: (event) => loggedEvent.safeParse(event).data ?? [],

  readFailure(events) {
    const message = events.flatMap((event) => failedTurn.safeParse(event).data ?? []).at(-1)?.error.message;
    return message === undefined ? undefined : { kind: kindOf(message), message };
  },
};
