import { isAscii } from "node:buffer";
import { guessSecrets } from "./guess/index.ts";
import type { Match } from "./match.ts";
import { findKeyStore, findPrivateKeys } from "./private-keys.ts";
import { findTokens } from "./tokens.ts";

export interface Secret extends Omit<Match, "index"> {
  line: number;
}

/** A large file is scanned in windows, with a pause after each. The margins hold a secret that crosses an edge. */
const WINDOW_BYTES = 256 * 1024;
const BEFORE_BYTES = 4 * 1024;
const AFTER_BYTES = 32 * 1024;

/**
 * The secrets in any bytes, whatever their encoding. One may be given more than once. Overwrites `content`.
 * `pause` lets other work run.
 */
export async function* scanContent(content: Buffer, pause: () => Promise<void>): AsyncGenerator<Secret> {
  for (const match of findKeyStore(content)) yield toSecret(match, 1);
  yield* scanWindows(content, pause);
  // In a binary file a NUL ends a string. In UTF-16 and UTF-32 it pads ASCII. Both readings are scanned.
  if (content.includes(0)) yield* scanWindows(await dropPadding(content, pause), pause);
}

async function* scanWindows(content: Buffer, pause: () => Promise<void>): AsyncGenerator<Secret> {
  let line = 1;
  for (let start = 0; start < content.length; start += WINDOW_BYTES) {
    const from = Math.max(0, start - BEFORE_BYTES);
    const bytes = content.subarray(from, start + WINDOW_BYTES + AFTER_BYTES);
    const text = toAscii(bytes);
    const end = start - from + WINDOW_BYTES;
    let counted = start - from;
    const countLinesTo = (index: number) => {
      for (; counted < index; counted++) if (bytes[counted] === 0x0a) line++;
    };
    for (const match of findAll(text)) {
      if (match.index < counted || match.index >= end) continue;
      countLinesTo(match.index);
      // Only a password can hold more than ASCII.
      const original = (part: string) => {
        const at = part.includes(NOT_ASCII) ? text.indexOf(part, match.index - part.length) : -1;
        return at === -1 ? part : bytes.toString("utf8", at, at + part.length);
      };
      yield toSecret({ ...match, value: original(match.value), parts: match.parts.map(original) }, line);
    }
    if (start + WINDOW_BYTES < content.length) countLinesTo(end);
    await pause();
  }
}

/** Every rule's matches in order. A known format takes the place of a guess about the same text. */
function findAll(text: string): Match[] {
  const known = [...findTokens(text), ...findPrivateKeys(text)];
  const starts = new Set(known.map(({ index }) => index));
  const guesses = guessSecrets(text).filter(({ index }) => !starts.has(index));
  return [...known, ...guesses].sort((a, b) => a.index - b.index);
}

const NOT_ASCII = "\x7f";

/** One character for each byte, so that no byte of non-Latin text is read as a letter next to a token, which would hide it. */
function toAscii(bytes: Buffer): string {
  if (isAscii(bytes) && !bytes.includes(0)) return bytes.toString("latin1");
  const copy = Buffer.allocUnsafe(bytes.length);
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    copy[at] = byte > 0x7f ? 0x7f : byte === 0 ? 0x0a : byte;
  }
  return copy.toString("latin1");
}

/** Keeps a NUL that has whole words on both sides: it ends a string, and two strings must not be read as one. */
async function dropPadding(content: Buffer, pause: () => Promise<void>): Promise<Buffer> {
  let [length, run] = [0, 0];
  const compact = (start: number, end: number) => {
    for (let at = start; at < end; at++) {
      const byte = content[at] ?? 0;
      if (byte || (run > 1 && content[at + 1] && content[at + 2])) content[length++] = byte;
      run = byte ? run + 1 : 0;
    }
  };
  for (let start = 0; start < content.length; start += WINDOW_BYTES) {
    compact(start, Math.min(start + WINDOW_BYTES, content.length));
    await pause();
  }
  return content.subarray(0, length);
}

/** A slice of a string keeps the whole string alive, so what outlives the window is cloned. */
function toSecret({ rule, value, parts, confidence }: Match, line: number): Secret {
  return structuredClone({ rule, value, parts, confidence, line });
}
