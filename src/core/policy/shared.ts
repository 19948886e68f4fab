import { z } from "zod";

const MAX_TIMEOUT_SECONDS = 14 * 24 * 3600;

export const secondsSchema = z.number().positive().max(MAX_TIMEOUT_SECONDS);

export const variableSchema = z
  .string()
  .regex(/^[A-Za-z_][A-Za-z0-9_]*$/, "must be the name of an environment variable, not its value");

export const globsSchema = z.array(z.string().min(1));

export const httpUrlSchema = z
  .url({ protocol: /^https?$/, error: "must be an http or https URL", abort: true })
  .refine((url) => !new URL(url).username && !new URL(url).password, "must not hold credentials");

export const webhookFields = { url: httpUrlSchema, secretEnv: variableSchema };

export const checkNameSchema = z
  .string()
  .regex(
    /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_ .:+-]{0,63}$/u,
    "must be 1 to 64 letters, digits, spaces or _ . : + -",
  );

/** What every check takes. */
export const checkFields = {
  name: checkNameSchema,
  timeoutSeconds: secondsSchema.default(900),
  /** The check applies only if the change touches one of these. */
  paths: globsSchema.min(1).optional(),
  /** Its failure rejects the change at once, and stops the gate's other checks. */
  failFast: z.boolean().optional(),
};

/** What the sandbox grants to a command. */
export const grantFields = {
  env: z.array(variableSchema).default([]),
  network: z.boolean().default(false),
  mounts: z
    .array(z.string().regex(/^(\/|~(\/|:|$))/, "must be an absolute path or start with ~/"))
    .default([]),
};

/** What every command takes. */
export const commandFields = { run: z.string().trim().min(1), ...grantFields };
