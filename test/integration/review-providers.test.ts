import { expect, it } from "vitest";
import { approve, call, failWith, reject, startFakeModel } from "../support/fake-model.ts";
import { faultFrom, makeChange, prepareReview } from "../support/review.ts";

const think = (reply) => ({ ...reply, thinking: "Let me see." });
const lasting = (text) => ({ transient: false, origin: "model", reason: expect.stringContaining(text) });

it.each([
  ["anthropic", "fake"],
  ["openai", "gpt-5"],
  ["google", "gemini-3-pro-preview"],
  ["gemini behind a gateway", "gemini-3-pro-preview"],
  ["groq", "openai/gpt-oss-120b"],
  ["cerebras", "gpt-oss-120b"],
  ["openai-compatible", "fake"],
])("a reasoning model of %s gets through a review that outgrows its window", async (service, name) => {
  const source = makeChange(undefined, { "long.txt": "a line of the file\n".repeat(2000) });
  const script = ({ turn }) => think(turn < 12 ? call("read_file", { path: "long.txt" }) : reject("Done."));
  const model = { name, contextTokens: 16_000, maxOutputTokens: 2000 };
  const review = await prepareReview(service, script, { source, model });
  expect(await review.run()).toMatchObject({
    outcome: "failed",
    findings: [{ message: "Done." }],
    tokens: 13 * 110,
  });
  expect(review.requests.at(-1).text).toContain("dropped to make room");

  // Reasoning goes back to the model. Only Claude's is left out, and only after an edit.
  const thoughts = review.requests.map(({ body }) => JSON.stringify(body).split("Let me see.").length - 1);
  expect(thoughts.slice(0, 3)).toEqual([0, 1, 2]);
  expect(thoughts[12] < 12).toBe(service === "anthropic");
});

it("has a fake Groq that refuses the generic provider's second turn", async () => {
  const model = { provider: "openai-compatible" };
  const review = await prepareReview("groq", [think(call("list_files")), approve()], { model });
  expect(await faultFrom(review.run())).toEqual(lasting("'reasoning_content' is unsupported"));
});

it("asks OpenAI to keep nothing, to leave optional fields optional, and for a bounded reply", async () => {
  const review = await prepareReview("openai", [approve()], {
    model: { name: "gpt-5", maxOutputTokens: 900 },
  });
  await review.run();
  const [{ body }] = review.requests;
  expect(body).toMatchObject({ store: false, max_output_tokens: 900 });
  expect(new Set(body.tools.map(({ strict }) => strict))).toEqual(new Set([false]));
});

it.each(["anthropic", "openai", "google", "openai-compatible"])(
  "a refusal by %s blocks after one request, which is counted",
  async (service) => {
    const review = await prepareReview(service, [{ refusal: "I cannot help with that." }]);
    expect(await faultFrom(review.run())).toEqual(lasting("refused to review this change"));
    expect(review.spent).toEqual([110]);
  },
);

const QUOTA = "You exceeded your current quota, please check your plan and billing details.";
const TOO_LARGE = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 61337.";

it.each([
  ["openai", failWith(429, { message: QUOTA, code: "insufficient_quota" }), "no quota left"],
  [
    "google",
    failWith(429, { message: `${QUOTA} Quota exceeded for metric: requests, limit: 0` }),
    "no quota left",
  ],
  ["cerebras", failWith(402), "no quota left"],
  ["openai-compatible", failWith(429, { message: TOO_LARGE }), "raise the key's limit"],
  ["groq", failWith(413, { message: TOO_LARGE }), "raise the key's limit"],
])("a limit of %s that waiting cannot cure blocks, and pauses nobody", async (service, reply, advice) => {
  const review = await prepareReview(service, [call("list_files"), reply]);
  expect(await faultFrom(review.run())).toEqual(lasting(advice));
  expect([review.requests.length, review.refusals]).toEqual([2, []]);
});

it.each([
  ["anthropic", failWith(429, { retryAfter: 7 }), 7],
  ["openai-compatible", failWith(429, { retryAfter: "soon" }), undefined],
  ["openai", { ...failWith(429), headers: { "retry-after": "1", "retry-after-ms": "250" } }, 0.25],
  ["google", failWith(429, { message: `${QUOTA} limit: 10`, details: [{ retryDelay: "37s" }] }), 37],
])("a rate limit of %s parks the review, which goes on where it stopped", async (service, reply, seconds) => {
  const review = await prepareReview(service, [call("list_files"), reply, approve()]);
  const { memory, ...parked } = await review.run();
  expect(parked).toMatchObject({ outcome: "parked", timeoutSeconds: 86_400 });
  expect(review.refusals.map(({ retryAfterSeconds }) => retryAfterSeconds)).toEqual([seconds]);
  expect(await review.run({ memory })).toMatchObject({ outcome: "passed", tokens: 220 });
  expect(review.requests.map(({ turn }) => turn)).toEqual([0, 1, 1]);
});

it("takes Groq's 400 for a malformed tool call as the model's mistake", async () => {
  const malformed = failWith(400, { message: "Failed to call a function.", code: "tool_use_failed" });
  const review = await prepareReview("groq", [malformed, approve()]);
  expect((await review.run()).outcome).toBe("passed");
  expect(review.requests[1].last).toContain("could not be read");
});

it.each(["openai", "google", "groq", "cerebras"])("follows no redirect from %s", async (service) => {
  const other = await startFakeModel();
  const location = `${other.settings().baseUrl}/messages`;
  const review = await prepareReview(service, [{ ...failWith(307), headers: { location } }]);
  expect(await faultFrom(review.run())).toEqual(lasting("redirects are not followed"));
  expect(other.requests).toEqual([]);
});

it("does not advise a contextTokens below the lowest when llama.cpp's window is too small", async () => {
  const message = "request (7779 tokens) exceeds the available context size (4096 tokens), try increasing it";
  const model = { contextTokens: 16_000 };
  const review = await prepareReview("openai-compatible", [failWith(400, { message })], { model });
  expect(await faultFrom(review.run())).toEqual(lasting("at its lowest, so give the server a larger window"));
});

it("advises longer replies, not more turns, when the last reply was cut off", async () => {
  const review = await prepareReview("openai-compatible", [{ text: "The change", cutOff: true }]);
  expect(await faultFrom(review.run({ maxIterations: 2 }))).toEqual(lasting("raise model.maxOutputTokens"));
});
