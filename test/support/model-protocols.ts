/** The two wire protocols of the fake model. `read` gives messages as { role, texts, callIds, results }. */
export const PROTOCOLS = {
  anthropic: {
    path: "/v1/messages",
    keyOf: (headers) => headers["x-api-key"] ?? "",
    read: (body) => ({
      system: (body.system ?? []).map(({ text }) => text).join("\n"),
      messages: body.messages.map(({ role, content }) => {
        const blocks = (type) => content.filter((block) => block.type === type);
        return {
          role,
          texts: blocks("text").map(({ text }) => text),
          callIds: blocks("tool_use").map(({ id }) => id),
          results: blocks("tool_result").map((block) => ({ id: block.tool_use_id, text: block.content })),
        };
      }),
    }),
    reply: ({ text, calls, cutOff, usage }, number) => ({
      type: "message",
      id: `msg_${number}`,
      role: "assistant",
      model: "fake",
      content: [
        ...(text === undefined ? [] : [{ type: "text", text }]),
        ...calls.map(({ name, input }, index) => ({
          type: "tool_use",
          id: `toolu_${number}_${index}`,
          name,
          input: typeof input === "string" ? {} : input,
        })),
      ],
      stop_reason: cutOff ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn",
      usage: {
        input_tokens: usage?.input ?? 0,
        output_tokens: usage?.output ?? 0,
        cache_read_input_tokens: usage?.cached,
      },
    }),
    error: (message) => ({ type: "error", error: { type: "api_error", message } }),
  },

  "openai-compatible": {
    path: "/v1/chat/completions",
    keyOf: (headers) => headers.authorization?.replace(/^Bearer /, ""),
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
    reply: ({ text, calls, cutOff, usage }, number) => ({
      id: `chatcmpl-${number}`,
      object: "chat.completion",
      model: "fake",
      choices: [
        {
          index: 0,
          message: {
            role: "assistant",
            content: text ?? null,
            tool_calls: calls.map(({ name, input }, index) => ({
              id: `call_${number}_${index}`,
              type: "function",
              function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
            })),
          },
          finish_reason: cutOff ? "length" : calls.length > 0 ? "tool_calls" : "stop",
        },
      ],
      usage: usage && { prompt_tokens: usage.input + (usage.cached ?? 0), completion_tokens: usage.output },
    }),
    error: (message) => ({ error: { message, type: "api_error" } }),
  },
};
