/** Enough of a log's end to find the same place again. */
const ANCHOR_CHARS = 500;

/** Tells what growing logs have gained since they were last seen. */
export class LogTail {
  readonly #seen = new Map<string, string>();

  has(id: string): boolean {
    return this.#seen.has(id);
  }

  gained({ id, output }: { id: string; output: string }): string {
    const before = this.#seen.get(id) ?? "";
    this.#seen.set(id, output);
    if (output.startsWith(before)) return output.slice(before.length);
    // The middle of a long log is left out, so what was seen last has moved, or is gone.
    const anchor = before.slice(-ANCHOR_CHARS);
    const at = output.lastIndexOf(anchor);
    return output.slice(at >= 0 ? at + anchor.length : Math.max(output.lastIndexOf("[… "), 0));
  }
}
