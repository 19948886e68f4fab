import { z } from "zod";
import {
  checkNameSchema,
  commandFields,
  grantFields,
  secondsSchema,
  variableSchema,
  webhookFields,
} from "./shared.ts";

const PRESETS = {
  "claude-code": { program: "claude", apiKeyEnv: "ANTHROPIC_API_KEY" },
  codex: { program: "codex", apiKeyEnv: "OPENAI_API_KEY" },
};

const agentTimeout = secondsSchema.default(3600);
const presetName = z.enum(["claude-code", "codex"]);
const modelName = z.string().trim().min(1).max(200).optional();

const commandAgentSchema = z.strictObject({
  type: z.literal("command"),
  ...commandFields,
  network: z.boolean().default(true),
  timeoutSeconds: agentTimeout,
  /** With this, `run` is only the CLI's program, and the worker adds the arguments. */
  preset: z.strictObject({ name: presetName, model: modelName, apiKeyEnv: variableSchema }).optional(),
});
export type CommandAgent = z.infer<typeof commandAgentSchema>;
export type PresetSettings = NonNullable<CommandAgent["preset"]>;

/**
 * A preset is read as the `command` agent that it is. The stored policy holds no command line, so a release that
 * changes a flag reaches every project, and changes no rules' id.
 */
const presetSchema = z
  .strictObject({
    type: presetName,
    model: modelName,
    apiKeyEnv: variableSchema.optional(),
    env: grantFields.env,
    mounts: grantFields.mounts,
    timeoutSeconds: agentTimeout,
  })
  .transform(
    ({
      type: name,
      model,
      apiKeyEnv = PRESETS[name].apiKeyEnv,
      env,
      mounts,
      timeoutSeconds,
    }): CommandAgent => ({
      // The keys are in the order of the schema above, since the rules' id is a hash of the JSON.
      type: "command",
      run: PRESETS[name].program,
      env,
      network: true,
      mounts,
      timeoutSeconds,
      preset: { name, model, apiKeyEnv },
    }),
  );

export const agentSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("external"), timeoutSeconds: secondsSchema.optional() }),
  commandAgentSchema,
  presetSchema,
  z.strictObject({ type: z.literal("webhook"), ...webhookFields, timeoutSeconds: agentTimeout }),
  z.strictObject({ type: z.literal("custom"), name: checkNameSchema, timeoutSeconds: agentTimeout }),
]);
