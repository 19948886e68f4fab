import { z } from "zod";
import { quote } from "../../process/mounts.ts";
import { kindOfStatus } from "./status.ts";
import type { Failure, Preset } from "./types.ts";

const FLAGS = [
  "--print --output-format stream-json --verbose --no-session-persistence",
  // The sandbox is the limit, and nobody is there to ask.
  "--dangerously-skip-permissions",
  // The checkout's settings, hooks, servers and skills are the change's. As an added folder, it gives only its CLAUDE.md.
  `--setting-sources user --settings '{"disableAllHooks":true}' --strict-mcp-config --disable-slash-commands --add-dir .`,
  // The others schedule work or make worktrees, which would leave files in the checkout.
  "--tools Bash,Read,Edit,Write,Glob,Grep,NotebookEdit,WebFetch,WebSearch",
].join(" ");

const failedResult = z.object({
  type: z.literal("result"),
  is_error: z.literal(true),
  result: z.string(),
  api_error_status: z.number().nullish(),
});
/** The message that the CLI makes up for a failed request. The model cannot set `error`. */
const failedRequest = z.object({ type: z.literal("assistant"), error: z.string() });

const block = z.union([
  z.object({ text: z.string() }).transform(({ text }) => text),
  z
    .object({ name: z.literal("Bash"), input: z.object({ command: z.string() }) })
    .transform(({ input }) => `$ ${input.command}`),
  z
    .object({ name: z.string(), input: z.unknown() })
    .transform(({ name, input }) => `${name} ${JSON.stringify(input)}`),
  z.object({ content: z.string() }).transform(({ content }) => content),
]);
const messageEvent = z.object({ message: z.object({ content: z.array(block.catch("")) }) });

const KINDS: Record<string, Failure["kind"]> = {
  rate_limit: "outage",
  server_error: "outage",
  authentication_failed: "key",
  billing_error: "quota",
};

export const claudeCode: Preset = {
  title: "Claude Code",
  npmPackage: "@anthropic-ai/claude-code",
  env: ["ANTHROPIC_BASE_URL"],
  variables: {
    // Covers telemetry, error reports and updates.
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD: "1",
    // Enough to keep its work through a short fault. A longer one is waited out without a slot.
    CLAUDE_CODE_MAX_RETRIES: "4",
    // Without the sandbox the command may be root, whom Claude Code otherwise refuses.
    IS_SANDBOX: "1",
  },

  // The settings folder is new, since `setup` may have written to HOME. The key goes in by a descriptor, so that the
  // commands that the agent runs do not inherit it.
  script: (program, { model, apiKeyEnv }) => `
    CLAUDE_CONFIG_DIR=$(mktemp -d "$HOME/claude.XXXXXX")
    [ -e CLAUDE.md ] || [ -e .claude/CLAUDE.md ] || [ ! -f AGENTS.md ] || cp AGENTS.md "$CLAUDE_CONFIG_DIR/CLAUDE.md"
    exec 7<<END\n$${apiKeyEnv}\nEND
    unset ${apiKeyEnv}
    export CLAUDE_CONFIG_DIR CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR=7
    exec ${program} ${FLAGS} ${model ? quote(`--model=${model}`) : ""}`,

  describe: (event) => messageEvent.safeParse(event).data?.message.content ?? [],

  readFailure(events) {
    const result = events.flatMap((event) => failedResult.safeParse(event).data ?? []).at(-1);
    if (!result) return undefined;
    const request = events.flatMap((event) => failedRequest.safeParse(event).data ?? []).at(-1);
    const kind = KINDS[request?.error ?? ""] ?? kindOfStatus(result.api_error_status ?? 0);
    return { kind, message: result.result };
  },
};
