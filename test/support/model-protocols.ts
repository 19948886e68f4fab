import { hash } from "node:crypto";

// The wire protocols of the fake model, by the provider that speaks each. `read` gives messages as
// { role, texts, callIds, results }, and `objection` is the message of the 400 that the real service would send.
// `stream` cuts a whole reply into the events that carry it.

const bearer = (headers) => headers.authorization?.replace(/^Bearer /, "");
const asText = (input) => (typeof input === "string" ? input : JSON.stringify(input));
const asObject = (input) => (typeof input === "string" ? {} : input);
const asBlocks = (content = []) =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;
const joinTexts = (content) =>
  asBlocks(content)
    .flatMap(({ text }) => text ?? [])
    .join("\n");
const openAiError = ({ message, code = null }) => ({ error: { message, type: code ?? "api_error", code } });

/** Claude's thinking is bound to all that came before it. Cache marks are no part of that. */
const signatureOf = ({ system, tools, messages }, count) =>
  hash(
    "sha256",
    JSON.stringify([system, tools, messages.slice(0, count)], (key, value) =>
      key === "cache_control" ? undefined : value,
    ),
  );

const anthropic = {
  base: "/v1",
  path: "/messages",
  keyOf: (headers) => headers["x-api-key"] ?? "",
  read: (body) => ({
    system: joinTexts(body.system),
    messages: body.messages.map(({ role, content }) => {
      const blocks = (type) => asBlocks(content).filter((block) => block.type === type);
      return {
        role,
        texts: blocks("text").map(({ text }) => text),
        callIds: blocks("tool_use").map(({ id }) => id),
        results: blocks("tool_result").map((block) => ({
          id: block.tool_use_id,
          text: joinTexts(block.content),
        })),
      };
    }),
  }),
  objection: (body) =>
    body.messages.some(({ content }, index) =>
      asBlocks(content).some(
        ({ type, signature }) => type === "thinking" && signature !== signatureOf(body, index),
      ),
    ) && "The block is bound to a different conversation",
  reply: ({ text, thinking, calls, cutOff, refusal, usage }, number, body) => ({
    type: "message",
    id: `msg_${number}`,
    role: "assistant",
    model: "fake",
    content: [
      ...(thinking ? [{ type: "thinking", thinking, signature: signatureOf(body) }] : []),
      ...(text === undefined ? [] : [{ type: "text", text }]),
      ...calls.map(({ name, input }, index) => ({
        type: "tool_use",
        id: `toolu_${number}_${index}`,
        name,
        input: asObject(input),
      })),
    ],
    stop_reason: refusal ? "refusal" : cutOff ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn",
    usage: {
      input_tokens: usage?.input ?? 0,
      output_tokens: usage?.output ?? 0,
      cache_read_input_tokens: usage?.cached,
    },
  }),
  stream: ({ content, stop_reason, ...message }) => [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...content.flatMap((block, index) => {
      const [empty, delta] =
        block.type === "tool_use"
          ? [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }]
          : [{ [block.type]: "" }, { type: `${block.type}_delta`, [block.type]: block[block.type] }];
      return [
        { type: "content_block_start", index, content_block: { ...block, ...empty } },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ];
    }),
    { type: "message_delta", delta: { stop_reason }, usage: message.usage },
    { type: "message_stop" },
  ],
  error: ({ message, code = "api_error" }) => ({ type: "error", error: { type: code, message } }),
};

/** Chat completions. Services differ in the field for their `reasoning`, and in what they add to a call. */
const chat = ({ base, objection, reasoning = "reasoning_content", ofCall, error = openAiError }) => ({
  base,
  path: "/chat/completions",
  keyOf: bearer,
  read: (body) => ({
    system: body.messages.find(({ role }) => role === "system")?.content ?? "",
    messages: body.messages
      .filter(({ role }) => role !== "system")
      .map(({ role, content, tool_calls = [], tool_call_id }) => ({
        role,
        texts: role === "tool" || !content ? [] : [content],
        callIds: tool_calls.map(({ id }) => id),
        results: role === "tool" ? [{ id: tool_call_id, text: content }] : [],
      })),
  }),
  objection,
  reply: ({ text, thinking, calls, cutOff, refusal, usage }, number) => ({
    id: `chatcmpl-${number}`,
    object: "chat.completion",
    model: "fake",
    choices: [
      {
        index: 0,
        message: {
          role: "assistant",
          content: text ?? null,
          [reasoning]: thinking,
          refusal,
          tool_calls: calls.map(({ name, input }, index) => ({
            id: `call_${number}_${index}`,
            type: "function",
            function: { name, arguments: asText(input) },
            ...ofCall,
          })),
        },
        finish_reason: cutOff ? "length" : calls.length > 0 ? "tool_calls" : "stop",
      },
    ],
    usage: usage && { prompt_tokens: usage.input + (usage.cached ?? 0), completion_tokens: usage.output },
  }),
  error,
});

const withoutReasoningContent = {
  reasoning: "reasoning",
  objection: ({ messages }) =>
    messages.some((message) => "reasoning_content" in message) &&
    "property 'reasoning_content' is unsupported",
};

const THOUGHT_SIGNATURE = "c2lnbmVk";
const NO_SIGNATURE = "Function call is missing a thought_signature";

const google = {
  base: "/google/v1beta",
  path: "/models/[^/]+:generateContent",
  keyOf: (headers) => headers["x-goog-api-key"] ?? "",
  read: (body) => ({
    system: body.systemInstruction.parts.map(({ text }) => text).join("\n"),
    messages: body.contents.map(({ role, parts }) => ({
      role: role === "model" ? "assistant" : role,
      texts: parts.flatMap(({ text, thought }) => (text === undefined || thought ? [] : text)),
      callIds: parts.flatMap(({ functionCall }) => functionCall?.name ?? []),
      results: parts.flatMap(({ functionResponse: result }) =>
        result ? { id: result.name, text: result.response.content } : [],
      ),
    })),
  }),
  objection: ({ contents }) =>
    contents.some(({ parts }) =>
      parts.some((part) => part.functionCall && part.thoughtSignature !== THOUGHT_SIGNATURE),
    ) && NO_SIGNATURE,
  reply: ({ text, thinking, calls, cutOff, refusal, usage }) => ({
    candidates: [
      {
        content: {
          role: "model",
          parts: [
            ...(thinking ? [{ text: thinking, thought: true }] : []),
            ...(text === undefined ? [] : [{ text }]),
            ...calls.map(({ name, input }) => ({
              functionCall: { name, args: asObject(input) },
              thoughtSignature: THOUGHT_SIGNATURE,
            })),
          ],
        },
        finishReason: refusal ? "SAFETY" : cutOff ? "MAX_TOKENS" : "STOP",
      },
    ],
    usageMetadata: { promptTokenCount: usage.input, candidatesTokenCount: usage.output },
  }),
  error: ({ status, message, details }) => ({ error: { code: status, message, status: "ERROR", details } }),
};

/** OpenAI's Responses API, which has an item for each text, call and result. */
const openai = {
  base: "/openai/v1",
  path: "/responses",
  keyOf: (headers) => bearer(headers) ?? "",
  read({ instructions, input }) {
    const said = input.filter(({ type }) => type !== "additional_tools" && type !== "configuration_update");
    const [system, ...items] = instructions ? [{ content: instructions }, ...said] : said;
    const messages = [];
    for (const { type, role: given, content = [], call_id: id, output } of items) {
      const role = given ?? (type.endsWith("_call_output") ? "tool" : "assistant");
      if (messages.at(-1)?.role !== role) messages.push({ role, texts: [], callIds: [], results: [] });
      const { texts, callIds, results } = messages.at(-1);
      texts.push(...asBlocks(content).map(({ text }) => text));
      if (type?.endsWith("_call")) callIds.push(id);
      if (type?.endsWith("_call_output")) results.push({ id, text: joinTexts(output) });
    }
    return { system: joinTexts(system.content), messages };
  },
  objection: (body) =>
    ("max_tokens" in body && "Unsupported parameter: 'max_tokens'") ||
    (body.input.some(
      (item) => item.type === "item_reference" || (item.type === "reasoning" && !item.encrypted_content),
    ) &&
      "Items are not persisted when `store` is set to false"),
  reply: ({ text, thinking, calls, cutOff, refusal, usage }, number, body) => {
    const said = refusal ? { type: "refusal", refusal } : { type: "output_text", text, annotations: [] };
    const encrypted = body.include?.includes("reasoning.encrypted_content") ? thinking : undefined;
    return {
      id: `resp_${number}`,
      created_at: 1,
      model: "fake",
      output: [
        ...(thinking
          ? [{ type: "reasoning", id: `rs_${number}`, summary: [], encrypted_content: encrypted }]
          : []),
        ...((refusal ?? text)
          ? [{ type: "message", role: "assistant", id: `msg_${number}`, content: [said] }]
          : []),
        ...calls.map(({ name, namespace, input, freeform }, index) => ({
          namespace,
          id: `fc_${number}_${index}`,
          call_id: `call_${number}_${index}`,
          name,
          ...(freeform
            ? { type: "custom_tool_call", input }
            : { type: "function_call", arguments: asText(input) }),
        })),
      ],
      incomplete_details: cutOff ? { reason: "max_output_tokens" } : null,
      usage: {
        input_tokens: usage.input,
        output_tokens: usage.output,
        total_tokens: usage.input + usage.output,
      },
    };
  },
  stream: (response) => [
    { type: "response.created", response: { ...response, output: [] } },
    ...response.output.map((item, output_index) => ({
      type: "response.output_item.done",
      output_index,
      item,
    })),
    { type: "response.completed", response },
  ],
  error: openAiError,
};

export const PROTOCOLS = {
  anthropic,
  "openai-compatible": chat({ base: "/v1", objection: () => false }),
  openai,
  google,
  groq: chat({ base: "/groq/v1", ...withoutReasoningContent }),
  cerebras: chat({
    base: "/cerebras/v1",
    ...withoutReasoningContent,
    error: ({ message, code = "error" }) => ({ message, type: code, param: "", code }),
  }),
  "gemini behind a gateway": {
    provider: "openai-compatible",
    ...chat({
      base: "/gateway/v1",
      ofCall: { extra_content: { google: { thought_signature: THOUGHT_SIGNATURE } } },
      objection: ({ messages }) =>
        messages
          .flatMap(({ tool_calls = [] }) => tool_calls)
          .some((made) => made.extra_content?.google.thought_signature !== THOUGHT_SIGNATURE) && NO_SIGNATURE,
    }),
  },
};
