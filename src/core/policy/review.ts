import { z } from "zod";
import { checkFields, grantFields, httpUrlSchema, secondsSchema, variableSchema } from "./shared.ts";

const modelSchema = z.discriminatedUnion("provider", [
  z.strictObject({
    provider: z.literal("anthropic"),
    name: z.string().min(1),
    apiKeyEnv: variableSchema.default("ANTHROPIC_API_KEY"),
    baseUrl: httpUrlSchema.optional(),
  }),
  z.strictObject({
    provider: z.literal("openai-compatible"),
    name: z.string().min(1),
    apiKeyEnv: variableSchema.optional(),
    baseUrl: httpUrlSchema,
  }),
]);

export const reviewCheckSchema = z.strictObject({
  type: z.literal("review"),
  ...checkFields,
  ...grantFields,
  model: modelSchema,
  instructions: z.string().optional(),
  allowCommands: z.array(z.string().trim().min(1)).default([]),
  /** The review stops once the task's reviews, over all its rounds, have used this many tokens. */
  maxTokensPerTask: z.int().positive().default(2_000_000),
  approvalTimeoutSeconds: secondsSchema.default(24 * 3600),
});
export type ReviewCheck = z.infer<typeof reviewCheckSchema>;
