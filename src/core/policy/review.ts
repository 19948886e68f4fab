import { z } from "zod";
import { checkFields, grantFields, httpUrlSchema, secondsSchema, variableSchema } from "./shared.ts";

const modelFields = {
  name: z.string().min(1),
  /** The model's context window. It sets the size of a page, and when old tool results make room. */
  contextTokens: z.int().min(16_000).max(2_000_000).default(128_000),
};

const modelSchema = z.discriminatedUnion("provider", [
  z.strictObject({
    provider: z.literal("anthropic"),
    ...modelFields,
    apiKeyEnv: variableSchema.default("ANTHROPIC_API_KEY"),
    baseUrl: httpUrlSchema.optional(),
    maxOutputTokens: z.int().positive().default(16_000),
  }),
  z.strictObject({
    provider: z.literal("openai-compatible"),
    ...modelFields,
    apiKeyEnv: variableSchema.optional(),
    baseUrl: httpUrlSchema,
    /** Unset, the server decides: some refuse the parameter, and others a value above their own limit. */
    maxOutputTokens: z.int().positive().optional(),
  }),
]);

export const reviewCheckSchema = z.strictObject({
  type: z.literal("review"),
  ...checkFields,
  ...grantFields,
  model: modelSchema,
  instructions: z.string().optional(),
  allowCommands: z.array(z.string().trim().min(1)).default([]),
  commandTimeoutSeconds: secondsSchema.default(300),
  /** The review stops once the task's reviews, over all its rounds, have used this many tokens. */
  maxTokensPerTask: z.int().positive().default(2_000_000),
  approvalTimeoutSeconds: secondsSchema.default(24 * 3600),
});
export type ReviewCheck = z.infer<typeof reviewCheckSchema>;
