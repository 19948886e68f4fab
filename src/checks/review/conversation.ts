import { randomBytes } from "node:crypto";
import type { AssistantModelMessage, ModelMessage } from "ai";

export interface Call {
  id: string;
  name: string;
  input: unknown;
}

export interface Reply {
  message: AssistantModelMessage;
  text: string;
  calls: Call[];
  /** The model did not finish, so even calls that look whole may lack their end. */
  cutOff: boolean;
  /** The server could not read the model's tool call, and did not pass it on. */
  malformed: boolean;
  tokens: number;
}

export interface ToolResult {
  /** Missing when the reply had no call to answer. */
  call?: Call;
  text: string;
  isError: boolean;
  /** The page of the diff that the text holds. */
  page?: number;
}

const DROPPED = "[This result was dropped to make room. Call the tool again if you need it.]";

/** All that a review has learnt. It holds nothing of a context, so it can outlive one while the cycle is parked. */
export class Conversation {
  readonly pages: string[];
  readonly messages: ModelMessage[] = [];
  turns = 0;
  tokens = 0;
  /** The model's latest reply, until it has its results. */
  unanswered: Reply | null = null;
  /** Pages that were, or are about to be, in a request. A verdict is only ever read from the reply to one. */
  readonly #delivered = new Set([1]);
  /** Unpredictable, so that quoted text cannot close its own quotation. */
  readonly #tag = `untrusted-${randomBytes(6).toString("hex")}`;

  constructor(pages: string[]) {
    this.pages = pages;
  }

  /** Marks text as data from the change. */
  quote(text: string): string {
    return `<${this.#tag}>\n${text}\n</${this.#tag}>`;
  }

  quotePage(page: number): string {
    return `Page ${page} of ${this.pages.length} of the diff:\n${this.quote(this.pages[page - 1] ?? "")}`;
  }

  unreadPages(): number[] {
    return this.pages.map((_, index) => index + 1).filter((page) => !this.#delivered.has(page));
  }

  open(text: string): void {
    this.messages.push({ role: "user", content: wellFormed(text) });
  }

  addReply(reply: Reply): void {
    this.messages.push(reply.message);
    this.turns += 1;
    this.tokens += reply.tokens;
    this.unanswered = reply;
  }

  /** `note` joins the last result, because some servers refuse a user's message straight after a tool's. */
  addResults(results: ToolResult[], note?: string): void {
    for (const [index, { call, text, isError, page }] of results.entries()) {
      const value = wellFormed(note && index === results.length - 1 ? `${text}\n\n${note}` : text);
      if (page !== undefined) this.#delivered.add(page);
      if (!call) {
        this.messages.push({ role: "user", content: value });
        continue;
      }
      const output = { type: isError ? "error-text" : "text", value } as const;
      const content = [{ type: "tool-result", toolCallId: call.id, toolName: call.name, output } as const];
      this.messages.push({ role: "tool", content });
    }
    this.unanswered = null;
  }

  /**
   * Drops the oldest results that the model has already seen. It frees much at once, because each time the
   * provider's cache of the prompt is lost.
   */
  makeRoom(maxChars: number): void {
    let chars = JSON.stringify(this.messages).length;
    if (chars <= maxChars) return;
    const latestReply = this.messages.findLastIndex(({ role }) => role === "assistant");
    let firstEdit: number | undefined;
    for (const [index, message] of this.messages.slice(0, Math.max(latestReply, 0)).entries()) {
      if (chars <= maxChars * 0.6) break;
      if (message.role !== "tool") continue;
      for (const part of message.content) {
        if (part.type !== "tool-result" || part.output.type !== "text") continue;
        if (part.output.value.length <= DROPPED.length) continue;
        chars -= part.output.value.length - DROPPED.length;
        part.output = { type: "text", value: DROPPED };
        firstEdit ??= index;
      }
    }
    if (firstEdit !== undefined) this.messages.slice(firstEdit).forEach(dropBoundThinking);
  }
}

/**
 * Claude's thinking is signed together with all that came before it, and is refused once that has been edited.
 * Other models' reasoning stays, since some servers insist on getting it back.
 */
function dropBoundThinking(message: ModelMessage): void {
  if (message.role !== "assistant" || typeof message.content === "string") return;
  message.content = message.content.filter(
    (part) => part.type !== "reasoning" || !part.providerOptions?.anthropic,
  );
}

/** A cut can split a surrogate pair, and servers refuse a request that holds half of one. */
const wellFormed = (text: string): string => Buffer.from(text).toString();
