import { z } from "zod";
import { checkFields, grantFields, httpUrlSchema, secondsSchema, variableSchema } from "./shared.ts";

/** The services that have a package of their own in the AI SDK. */
const HOSTS = {
  anthropic: "api.anthropic.com",
  openai: "api.openai.com",
  google: "generativelanguage.googleapis.com",
  groq: "api.groq.com",
  cerebras: "api.cerebras.ai",
};
type Service = keyof typeof HOSTS;

export const MIN_CONTEXT_TOKENS = 16_000;

const modelFields = {
  name: z.string().min(1),
  /** The model's context window. It sets the size of a page, and when old tool results make room. */
  contextTokens: z.int().min(MIN_CONTEXT_TOKENS).max(2_000_000).default(128_000),
  /** The most reviews at once on this key, in the whole fleet. */
  concurrency: z.int().positive().max(100_000).optional(),
  /** How long a review may wait for its turn or a rate limit, without a reply in between. */
  waitTimeoutSeconds: secondsSchema.optional(),
};

/** Unset, the server decides: some refuse the parameter, and others a value above their own limit. */
const maxOutputTokens = z.int().positive().optional();

const hosted = <Provider extends Service>(provider: Provider, keyVariable: string) =>
  z.strictObject({
    provider: z.literal(provider),
    ...modelFields,
    apiKeyEnv: variableSchema.default(keyVariable),
    baseUrl: httpUrlSchema.optional(),
    maxOutputTokens,
  });

const modelSchema = z.discriminatedUnion("provider", [
  hosted("anthropic", "ANTHROPIC_API_KEY").extend({ maxOutputTokens: z.int().positive().default(16_000) }),
  hosted("openai", "OPENAI_API_KEY"),
  hosted("google", "GOOGLE_GENERATIVE_AI_API_KEY"),
  hosted("groq", "GROQ_API_KEY"),
  hosted("cerebras", "CEREBRAS_API_KEY"),
  z.strictObject({
    provider: z.literal("openai-compatible"),
    ...modelFields,
    apiKeyEnv: variableSchema.optional(),
    baseUrl: httpUrlSchema,
    maxOutputTokens,
  }),
]);
export type Model = z.infer<typeof modelSchema>;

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

/** Who answers for a model, and where. An `openai-compatible` address may tell that it is a known service. */
export function serviceOf({
  provider,
  baseUrl,
}: Model):
  { service: Service; baseUrl: string | undefined } | { service: "openai-compatible"; baseUrl: string } {
  if (provider !== "openai-compatible") return { service: provider, baseUrl };
  const { hostname } = new URL(baseUrl);
  if (hostname === HOSTS.google) return { service: "google", baseUrl: baseUrl.replace(/\/openai\/?$/, "") };
  if (/\.(api\.openai|openai\.azure)\.com$/.test(hostname)) return { service: "openai", baseUrl };
  const service = (["openai", "groq", "cerebras"] as const).find((known) => HOSTS[known] === hostname);
  return service ? { service, baseUrl } : { service: provider, baseUrl };
}

/** Names an API key by its host and its variable, so that nothing which is derived from the key is stored. */
export function keyNameOf(model: Model): string {
  const host = model.baseUrl ? new URL(model.baseUrl).host : HOSTS[model.provider as Service];
  return `${host} ${model.apiKeyEnv ?? ""}`.trim();
}
