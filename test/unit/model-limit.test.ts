import { expect, it } from "vitest";
import { afterRefusal, afterReply, sharesOf, UNKNOWN_LIMIT } from "../../src/core/model-limit.ts";
import { keyNameOf, reviewCheckSchema, serviceOf } from "../../src/core/policy/review.ts";

const at = (seconds) => new Date(seconds * 1000).toISOString();
const refusal = (retryAfterSeconds) => ({ reason: "429", retryAfterSeconds });
const modelOf = (model) =>
  reviewCheckSchema.parse({ type: "review", name: "review", model: { name: "m", ...model } }).model;
const compatible = (baseUrl, apiKeyEnv) => modelOf({ provider: "openai-compatible", baseUrl, apiKeyEnv });

it.each([
  ["with each reply while all shares are asking", { running: 4, asking: 4 }, 1],
  ["rarely while some are busy with tools", { running: 4, asking: 3 }, 60],
  ["never while a share is free", { running: 3, asking: 3 }, 200],
])("raises a new key's limit %s", (_, usage, expected) => {
  let [limit, replies] = [UNKNOWN_LIMIT, 0];
  for (; limit.allowed === 4 && replies < 200; replies++) limit = afterReply(limit, usage);
  expect(replies).toBe(expected);
});

it("lowers the limit to what the server took, and by at most half in one pause", () => {
  let limit = afterRefusal({ ...UNKNOWN_LIMIT, allowed: 40 }, refusal(10), 39, at(0));
  expect(limit.allowed).toBe(39);
  for (let others = 38; others >= 0; others--) limit = afterRefusal(limit, refusal(1), others, at(1));
  expect(limit).toMatchObject({ allowed: 20, pause: { until: at(10) } });
});

it("tries one more review only long after a 429, and then sooner each time", () => {
  let limit = afterRefusal({ ...UNKNOWN_LIMIT, allowed: 6 }, refusal(1), 5, at(0));
  const raisedAt = [];
  for (let replies = 1; replies <= 120; replies++) {
    const { allowed } = limit;
    limit = afterReply(limit, { running: allowed, asking: allowed });
    if (limit.allowed > allowed) raisedAt.push(replies);
  }
  expect(raisedAt).toEqual([60, 90, 105, 113, 117, 119, 120]);
});

it.each([
  [undefined, [1, 2, 4, 8, 16, 32, 60, 60]],
  [0, [0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4]],
])("pauses ever longer while no reply comes, with a Retry-After of %s", (asked, expected) => {
  let limit = UNKNOWN_LIMIT;
  const pauses = expected.map((_, index) => {
    limit = afterRefusal(limit, refusal(asked), 0, at(100 * index));
    return (Date.parse(limit.pause.until) - 100_000 * index) / 1000;
  });
  expect(pauses).toEqual(expected);
  expect(limit.allowed).toBe(1);
});

it("trusts a policy's concurrency until the first 429, and never exceeds it", () => {
  const limited = afterRefusal(UNKNOWN_LIMIT, refusal(1), 3, at(0));
  expect([sharesOf(UNKNOWN_LIMIT, 20), sharesOf(limited, 20), sharesOf(limited, 2)]).toEqual([20, 3, 2]);
});

it.each([
  ["https://api.openai.com/v1", "openai"],
  ["https://eu.api.openai.com/v1", "openai"],
  ["https://shop.openai.azure.com/openai/v1", "openai"],
  ["https://api.groq.com/openai/v1", "groq"],
  ["https://api.cerebras.ai/v1", "cerebras"],
  [
    "https://generativelanguage.googleapis.com/v1beta/openai/",
    "google",
    "https://generativelanguage.googleapis.com/v1beta",
  ],
  ["https://api.openai.com.example/v1", "openai-compatible"],
  ["http://localhost:8000/v1", "openai-compatible"],
])("takes %s for %s", (address, service, baseUrl = address) => {
  expect(serviceOf(compatible(address))).toEqual({ service, baseUrl });
});

it("gives a key one name, however a policy reaches its service", () => {
  const models = [
    modelOf({ provider: "groq" }),
    compatible("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
  ];
  expect(models.map(keyNameOf)).toEqual(["api.groq.com GROQ_API_KEY", "api.groq.com GROQ_API_KEY"]);
});
