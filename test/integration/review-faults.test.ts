import { afterEach, describe, expect, it, vi } from "vitest";
import { approve, call, failWith, MODEL_KEY, PROVIDERS, startFakeModel } from "../support/fake-model.ts";
import { faultFrom, prepareReview } from "../support/review.ts";

const look = call("list_files");
const never = () => new Promise(() => {});
const fault = (transient, text) => ({ transient, origin: "model", reason: expect.stringContaining(text) });

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe.each(PROVIDERS)("a model over %s", (provider) => {
  it.each([
    ["503", failWith(503, { retryAfter: 7 }), { ...fault(true, "503"), retryAfterSeconds: 7 }],
    ["503 with an unreadable Retry-After", failWith(503, { retryAfter: "soon" }), fault(true, "503")],
    ["500", failWith(500), fault(true, "500")],
    ["529", failWith(529, { message: "Overloaded" }), fault(true, "Overloaded")],
    ["a proxy's page", { status: 502, raw: "<h1>\nNo upstream</h1>" }, fault(true, "No upstream")],
    ["a cut connection", { drop: true }, fault(true, "could not be reached")],
    ["half a body", { raw: '{"id": "' }, fault(true, "could not be read")],
    ["404", failWith(404), fault(false, "model.name")],
    ["400", failWith(400, { message: "No tools here" }), fault(false, "No tools here")],
    ["a long prompt", failWith(400, { message: "prompt is too long: 2 > 1" }), fault(false, "contextTokens")],
    [
      "an overflow as a 500",
      failWith(500, { message: "exceeds the context size" }),
      fault(false, "contextTokens"),
    ],
  ])("that answers with %s is a fault", async (_, reply, expected) => {
    const review = await prepareReview(provider, [reply]);
    expect(await faultFrom(review.run())).toEqual(expected);
    expect(review.requests).toHaveLength(1);
    expect(review.spent).toEqual([]);
  });

  it("may give Retry-After as a date", async () => {
    const retryAfter = new Date(Date.now() + 3_600_000).toUTCString();
    const review = await prepareReview(provider, [failWith(503, { retryAfter })]);
    expect((await faultFrom(review.run())).retryAfterSeconds / 3600).toBeCloseTo(1, 1);
  });

  it("is waited for through brief faults, once turns have been paid for", async () => {
    const review = await prepareReview(provider, [
      look,
      failWith(503, { retryAfter: 0 }),
      { drop: true },
      approve(),
    ]);
    expect(await review.run()).toMatchObject({ outcome: "passed", tokens: 220 });
    expect(review.requests.map(({ turn }) => turn)).toEqual([0, 1, 1, 1]);
  });

  it.each([
    [failWith(503, { retryAfter: 600 }), { transient: true, retryAfterSeconds: 600 }],
    [failWith(401), { transient: false }],
  ])("is not waited for when that cannot help", async (reply, expected) => {
    const review = await prepareReview(provider, [look, reply]);
    expect(await faultFrom(review.run())).toMatchObject(expected);
    expect(review.requests).toHaveLength(2);
  });

  it.each([
    ["", "FAKE_MODEL_KEY is not set"],
    ["wrong-key\nwrong-key", "characters that no API key has"],
    ["wrong-key-that-is-echoed", "Incorrect API key: [API key] (check the key in FAKE_MODEL_KEY)"],
  ])("with the key %j blocks, and the key is not shown", async (key, text) => {
    vi.stubEnv("FAKE_MODEL_KEY", key);
    const review = await prepareReview(provider, [approve()]);
    const details = await faultFrom(review.run());
    expect(details).toEqual(fault(false, text));
    expect(details.reason + review.logged.join("")).not.toContain("wrong-key");
  });

  it("takes a key that ends in a newline, and keeps it out of the log", async () => {
    vi.stubEnv("FAKE_MODEL_KEY", `${MODEL_KEY}\n`);
    const review = await prepareReview(provider, [{ ...approve(), text: `I was sent ${MODEL_KEY}` }]);
    expect((await review.run()).outcome).toBe("passed");
    expect(review.logged.join("")).toContain("I was sent [API key]");
  });

  it("cannot redirect the request to another server", async () => {
    const other = await startFakeModel();
    const location = `${other.settings().baseUrl}/messages`;
    const review = await prepareReview(provider, [{ ...failWith(307), headers: { location } }]);
    expect(await faultFrom(review.run())).toEqual(fault(false, "redirects are not followed"));
    expect(other.requests).toEqual([]);
  });

  it("that is silent past the check's time-out is broken, not failed", async () => {
    const review = await prepareReview(provider, never, { check: { timeoutSeconds: 0.5 } });
    expect(await faultFrom(review.run())).toEqual(fault(false, "timeoutSeconds"));
  });

  it("is left when the round is superseded", async () => {
    const stop = new AbortController();
    const reason = new Error("superseded");
    const script = () => (stop.abort(reason), never());
    const review = await prepareReview(provider, script, { context: { signal: stop.signal } });
    await expect(review.run()).rejects.toBe(reason);
  });

  it("is not asked again once the task's budget is used, but a verdict that was paid for stands", async () => {
    const check = { maxTokensPerTask: 1000 };
    const review = await prepareReview(provider, [look], { check });
    expect(await faultFrom(review.run({ tokensUsed: 1000 }))).toEqual(fault(false, "gatefleet retry"));
    expect(review.requests).toEqual([]);
    expect(await faultFrom(review.run({ tokensUsed: 700 }))).toEqual(fault(false, "used 1030 tokens"));
    expect(review.requests.at(-1).last).toContain("at most 1 turn left");

    const last = await prepareReview(provider, [approve()], { check });
    expect(await last.run({ tokensUsed: 999 })).toMatchObject({ outcome: "passed", tokens: 110 });
  });

  it("that reports no usage still uses up the budget", async () => {
    const review = await prepareReview(provider, [{ ...look, usage: null }], {
      check: { maxTokensPerTask: 10_000 },
    });
    expect(await faultFrom(review.run())).toEqual(fault(false, "maxTokensPerTask"));
    expect(review.spent[0]).toBeGreaterThan(JSON.stringify(review.requests[0].body).length / 5);
  });

  it("has its cached tokens counted", async () => {
    const review = await prepareReview(provider, [
      { ...approve(), usage: { input: 5, output: 2, cached: 900 } },
    ]);
    expect((await review.run()).tokens).toBe(907);
  });
});

it("marks the system prompt and the ends of the last two requests for Anthropic's cache", async () => {
  const review = await prepareReview("anthropic", [look, look, look, approve()]);
  await review.run();
  const marked = ({ body }) =>
    body.messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? index : []));
  expect(review.requests.map(marked)).toEqual([[0], [0, 2], [2, 4], [4, 6]]);
  expect(review.requests[3].body.system[0].cache_control).toEqual({ type: "ephemeral" });
});

it("puts the SDK's warnings in the log, not on the console", async () => {
  const printed = [vi.spyOn(console, "info"), vi.spyOn(console, "warn")];
  const review = await prepareReview("anthropic", [approve()], {
    model: { name: "claude-3-haiku-20240307" },
  });
  await review.run();
  expect(review.logged.join("")).toContain("maxOutputTokens");
  for (const spy of printed) expect(spy).not.toHaveBeenCalled();
});

it("takes an answer without choices for an empty reply, from a server that needs no key", async () => {
  const model = { apiKeyEnv: undefined };
  const review = await prepareReview("openai-compatible", [{ raw: '{"choices": []}' }, approve()], { model });
  expect((await review.run()).outcome).toBe("passed");
  expect(review.requests[1].last).toContain("was empty");
  expect(review.requests[1].headers.authorization).toBeUndefined();
});
