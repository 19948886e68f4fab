import { z } from "zod";
import { httpUrlSchema, variableSchema } from "./shared.ts";

const appSchema = z.strictObject({
  /** The App ID or the client ID. */
  id: z.union([z.int().positive(), z.string().regex(/^[\w.]+$/)], "must be the App ID or the client ID"),
  privateKeyEnv: variableSchema,
});

export const forgeSchema = z
  .strictObject({
    type: z.enum(["github", "gitea"]),
    /** The forge's home page. Default: taken from the repository's URL, like `repository`. */
    url: httpUrlSchema.optional(),
    repository: z
      .string()
      .regex(/^\w[\w.-]*\/(?!\.+$)[\w.-]+$/, "must be OWNER/NAME")
      .optional(),
    tokenEnv: variableSchema.optional(),
    app: appSchema.optional(),
    /** Without it, only the tick finds pull requests. */
    webhookSecretEnv: variableSchema.optional(),
    /** Logins whose approving review accepts a held commit. */
    acceptors: z
      .array(z.string().regex(/^\w[\w.-]*(\[bot\])?$/, "must be a login, without @"))
      .max(200)
      .optional(),
  })
  .superRefine(({ type, tokenEnv, app }, context) => {
    const refuse = (path: string[], message: string) => context.addIssue({ code: "custom", path, message });
    if (app && type === "gitea") refuse(["app"], "is for GitHub only; use tokenEnv");
    else if (app && tokenEnv) refuse(["app"], "cannot be used with tokenEnv; keep one of them");
    else if (!app && !tokenEnv) refuse([], type === "github" ? "needs tokenEnv or app" : "needs tokenEnv");
  });
export type Forge = z.infer<typeof forgeSchema>;

/** The variables that hold the forge's credentials. */
export function forgeVariables(forge: Forge): (string | undefined)[] {
  return [forge.tokenEnv, forge.app?.privateKeyEnv, forge.webhookSecretEnv];
}
