export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Keeps the start and the end of a long text and says how much is missing. Mask secrets before clipping. */
export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const half = Math.floor(maxChars / 2);
  return `${text.slice(0, half)}\n[… ${text.length - 2 * half} characters left out …]\n${text.slice(-half)}`;
}

export function firstLine(text: string, maxChars: number): string {
  const [line = ""] = text.trim().split("\n", 1);
  return line.length > maxChars ? `${line.slice(0, maxChars - 1)}…` : line;
}

/** The form of a commit that people read. An opaque revision stays whole. */
export function shortCommit(head: string): string {
  return /^[0-9a-f]{40,64}$/.test(head) ? head.slice(0, 10) : head;
}
