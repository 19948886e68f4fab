/** Enough of a log's end to find the same place again. */
const ANCHOR_CHARS = 500;

/** Tells what growing logs have gained since they were last seen. */
export class LogTail {
  /** The runs that have ended, and need not be read again. */
  readonly ended: string[] = [];
  readonly #seen = new Map<string, string>();

  has(id: string): boolean {
    return this.#seen.has(id);
  }

  gained({ id, output, outcome }: { id: string; output: string; outcome?: string | null }): string {
    if (outcome) this.ended.push(id);
    const before = this.#seen.get(id) ?? "";
    this.#seen.set(id, output);
    if (output.startsWith(before)) return output.slice(before.length);
    // The middle of a long log is left out, so what was seen last has moved, or is gone.
    const anchor = before.slice(-ANCHOR_CHARS);
    const at = output.lastIndexOf(anchor);
    return output.slice(at >= 0 ? at + anchor.length : Math.max(output.lastIndexOf("[… "), 0));
  }
}
