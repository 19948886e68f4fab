import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { PROTOCOLS } from "./model-protocols.ts";

/** What every review test runs against. The other services have tests of their own. */
export const PROVIDERS = ["anthropic", "openai-compatible"];
export const MODEL_KEY = "fake-model-key-0123456789";

// Workers that a test spawns inherit it.
process.env.FAKE_MODEL_KEY = MODEL_KEY;

/** A reply that calls one tool. An `input` that is a string goes out as it is where the protocol allows. */
export const call = (name, input = {}) => ({ calls: [{ name, input }] });
/** Several replies' calls in one turn. */
export const together = (...replies) => ({ calls: replies.flatMap((reply) => reply.calls) });
export const runCommand = (command) => call("run_command", { command });
export const approve = (findings = []) => call("submit_verdict", { verdict: "approved", findings });
export const reject = (message, place = {}) =>
  call("submit_verdict", {
    verdict: "changes_requested",
    findings: [{ severity: "error", message, ...place }],
  });
export const failWith = (status, { retryAfter, message = `failed with ${status}`, ...more } = {}) => ({
  ...more,
  status,
  message,
  headers: retryAfter === undefined ? {} : { "retry-after": String(retryAfter) },
});

/** A script that every conversation follows from its start, however many run at once or start again. */
export const byTurn =
  (...replies) =>
  ({ turn }) =>
    replies[Math.min(turn, replies.length - 1)];

/** A script that takes `replyMs` over each reply, and answers 429 while `most` are in flight. `refused` counts those. */
export function allowAtOnce(most, replyMs, script) {
  let inFlight = 0;
  async function limited(request) {
    if (inFlight >= most) {
      limited.refused++;
      return failWith(429, { retryAfter: 1 });
    }
    inFlight++;
    await sleep(replyMs);
    inFlight--;
    return script(request);
  }
  return Object.assign(limited, { refused: 0 });
}

/**
 * A model server on a loopback port that speaks every service's protocol, until the test ends.
 *
 *     const model = await startFakeModel(byTurn(runCommand("ls"), approve()));
 *     const check = { name: "review", type: "review", model: model.settings("anthropic") };
 *
 * `script` is a list of replies, one for each request with the last repeated, or a function, which may be
 * async, of the request: { number, turn, provider, system, text, last, results, body, headers }. `number`
 * counts requests and `turn` the conversation's replies, both from 0. `text` is all that follows the system
 * prompt, `last` what follows the model's latest reply, and `results` that part's tool results.
 *
 * A reply is { text?, thinking?, calls?, cutOff?, refusal?, usage?: { input, output, cached? } | null }, `failWith(…)`, { drop: true } to
 * cut the connection, or { raw } for a body of status 200. Each reply reports 110 tokens by default.
 * It is streamed if the request asks for that. `listener` is a listening socket to serve instead of a new one.
 */
export async function startFakeModel(script = [approve()], onEnd = onTestFinished, listener) {
  const requests = [];
  const next = async (request) =>
    Array.isArray(script) ? script[Math.min(request.number, script.length - 1)] : script(request);

  async function answer(incoming) {
    const provider = Object.keys(PROTOCOLS).find((name) =>
      new RegExp(`^${PROTOCOLS[name].base}${PROTOCOLS[name].path}(\\?.*)?$`).test(incoming.url),
    );
    if (!provider) return { status: 404, raw: "Not found" };
    const protocol = PROTOCOLS[provider];
    const body = await json(incoming);
    const { system, messages } = protocol.read(body);
    const last = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const request = {
      number: requests.length,
      turn: messages.filter(({ role }) => role === "assistant").length,
      provider,
      system,
      text: textOf(messages),
      last: textOf(last),
      results: last.flatMap(({ results }) => results.map(({ text }) => text)),
      body,
      headers: incoming.headers,
    };
    requests.push(request);
    const reply =
      refusalOf(protocol.keyOf(incoming.headers), messages, protocol.objection(body)) ??
      (await next(request));
    if (reply.drop || reply.raw !== undefined) return reply;
    const payload = reply.status
      ? protocol.error(reply)
      : protocol.reply({ calls: [], usage: { input: 100, output: 10 }, ...reply }, request.number, body);
    if (reply.status || !body.stream) return { ...reply, raw: JSON.stringify(payload) };
    const events = protocol
      .stream(payload)
      .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    return { headers: { "content-type": "text/event-stream" }, raw: events.join("") };
  }

  const server = createServer((incoming, response) => {
    answer(incoming).then(
      ({ drop, status = 200, headers, raw }) =>
        drop
          ? response.destroy()
          : response.writeHead(status, { "content-type": "application/json", ...headers }).end(raw),
      (error) => response.writeHead(400).end(JSON.stringify({ error: { message: String(error) } })),
    );
  });
  await once(server.listen(listener ?? { port: 0, host: "127.0.0.1" }), "listening");
  onEnd(() => server.close().closeAllConnections());

  const origin = `http://127.0.0.1:${server.address().port}`;
  return {
    requests,
    /** The `model` block of a review check. */
    settings: (service = "anthropic") => ({
      provider: PROTOCOLS[service].provider ?? service,
      name: "fake",
      baseUrl: origin + PROTOCOLS[service].base,
      apiKeyEnv: "FAKE_MODEL_KEY",
    }),
    /** For a worker that is spawned with an environment of its own. */
    env: { FAKE_MODEL_KEY: MODEL_KEY },
  };
}

const textOf = (messages) =>
  messages.flatMap(({ texts, results }) => [...results.map(({ text }) => text), ...texts]).join("\n");

/** Refuses a wrong key and a malformed conversation, so that no test passes on a request that could not work. */
function refusalOf(key, messages, objection) {
  if (key !== undefined && key !== MODEL_KEY) return failWith(401, { message: `Incorrect API key: ${key}` });
  const refuse = (message) => failWith(400, { message });
  if (objection) return refuse(objection);
  if (!textOf(messages).isWellFormed()) return refuse("unpaired surrogate");
  if (messages.at(-1).role === "assistant") return refuse("the conversation ends with a reply");
  let open = [];
  for (const { texts, callIds, results } of messages) {
    if (texts.some((text) => !text.trim())) return refuse("blank text");
    if (texts.length + callIds.length + results.length === 0) return refuse("empty message");
    if (results.some(({ id }) => !open.includes(id))) return refuse("a tool result has no call");
    if (results.length === 0 && open.length > 0) break;
    open = [...open.filter((id) => !results.some((result) => result.id === id)), ...callIds];
  }
  return open.length > 0 ? refuse("a tool call has no result") : undefined;
}
