import { z } from "zod";
import { httpUrlSchema, variableSchema } from "./shared.ts";

export const forgeSchema = z.strictObject({
  type: z.enum(["github", "gitea"]),
  url: httpUrlSchema.optional(),
  tokenEnv: variableSchema.optional(),
  webhookSecretEnv: variableSchema,
});
export type Forge = z.infer<typeof forgeSchema>;

/** The variables that hold the forge's credentials. */
export function forgeVariables(forge: Forge): (string | undefined)[] {
  return [forge.tokenEnv, forge.webhookSecretEnv];
}
