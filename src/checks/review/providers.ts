import { type generateText, wrapLanguageModel } from "ai";
import { type Model, serviceOf } from "../../core/policy/review.ts";
import type { Review } from "./review.ts";

type ProviderOptions = Parameters<typeof generateText>[0]["providerOptions"];

/** OpenAI would otherwise keep every conversation. Its reasoning then travels with the messages, encrypted. */
export const PROVIDER_OPTIONS: ProviderOptions = { openai: { store: false } };

/** A redirect would take the key and the code to a host that the policy does not name. */
const fetchOnce: typeof fetch = (url, init) => fetch(url, { ...init, redirect: "manual" });

export async function openModel({
  check,
  apiKey,
  log,
}: Review): Promise<ReturnType<typeof wrapLanguageModel>> {
  return wrapLanguageModel({
    model: await loadModel(check.model, apiKey),
    middleware: {
      specificationVersion: "v4",
      // The SDK would print its warnings on stdout, which belongs to `--json`.
      wrapGenerate: async ({ doGenerate }) => {
        const result = await doGenerate();
        for (const warning of result.warnings) log(`Model warning: ${JSON.stringify(warning)}`);
        return { ...result, warnings: [] };
      },
    },
  });
}

/** Loads only the package of the service that is used. */
async function loadModel(model: Model, apiKey: string | undefined) {
  const { name } = model;
  const { service, baseUrl } = serviceOf(model);
  // Given no key at all, a package would read one from a variable that the policy does not name.
  const settings = { apiKey: apiKey ?? "", baseURL: baseUrl, fetch: fetchOnce };
  switch (service) {
    case "anthropic":
      return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(name);
    case "openai": {
      const openai = (await import("@ai-sdk/openai")).createOpenAI(settings);
      // A policy that says `openai-compatible` stays with chat completions, which may be all that its key allows.
      return model.provider === "openai" ? openai.responses(name) : openai.chat(name);
    }
    case "google":
      return (await import("@ai-sdk/google")).createGoogle(settings)(name);
    case "groq":
      return (await import("@ai-sdk/groq")).createGroq(settings)(name);
    case "cerebras":
      return (await import("@ai-sdk/cerebras")).createCerebras(settings)(name);
    case "openai-compatible": {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      // Gemini behind a gateway needs its thought signatures back. The package stores them under this
      // name, and reads them only from "google".
      return createOpenAICompatible({ ...settings, baseURL: baseUrl, name: "google" })(name);
    }
  }
}
