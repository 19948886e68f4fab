import { createHash } from "node:crypto";
import type { Match } from "./match.ts";

const HEADER = /----[- ]BEGIN ?[A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)?[- ]----/g;
const MAX_KEY_CHARS = 30_000;
/** The most that quotes, indentation and headers such as Proc-Type put before a line of a key. */
const MAX_GAP_CHARS = 200;
/** An Ed25519 key, the shortest, takes 64. */
const MIN_KEY_CHARS = 60;

/** Armoured private keys of any algorithm, also when they are indented, commented out or written as strings. */
export function findPrivateKeys(text: string): Match[] {
  return [...text.matchAll(HEADER)].flatMap((header) => {
    const start = header.index + header[0].length;
    const [body = ""] = text.slice(start, start + MAX_KEY_CHARS).split("----", 1);
    const parts = linesOfKey(body.replace(/\\+[nrt]/g, " "));
    const value = parts.join("");
    if (value.length < MIN_KEY_CHARS || /^\S{0,64}\.\.\./.test(body.trim())) return [];
    return { rule: "private-key", index: header.index, value, parts, confidence: "certain" };
  });
}

function linesOfKey(body: string): string[] {
  const lines: string[] = [];
  let end = 0;
  for (const { 0: run, index } of body.matchAll(/[A-Za-z\d+/]{2,}=*/g)) {
    if (index - end > MAX_GAP_CHARS) break;
    const [first] = lines;
    if (first === undefined) {
      if (run.length < 32 || !/[a-z]/.test(run) || !/[A-Z]/.test(run) || !/[\d+/]/.test(run)) continue;
    } else if (run.length < 16 && (run.length % 4 !== 0 || /^[a-z]+$/.test(run))) continue;
    lines.push(run);
    end = index + run.length;
  }
  return lines;
}

const PKCS12_VERSION = Buffer.from("020103", "hex");
const PKCS12_KEY_BAG = Buffer.from("2a864886f70d010c0a0102", "hex");

/** A .p12 or .pfx file that holds a private key, under whatever name. */
export function findKeyStore(content: Buffer): Match[] {
  const isStore = content[0] === 0x30 && content.subarray(2, 8).includes(PKCS12_VERSION);
  if (!isStore || !content.includes(PKCS12_KEY_BAG)) return [];
  const value = createHash("sha256").update(content).digest("hex");
  return [{ rule: "private-key", index: 0, value, parts: [], confidence: "certain" }];
}
