const HEAD_BYTES = 64 * 1024;
const TAIL_BYTES = 192 * 1024;
const NEWLINE = 10;
/** Colours and cursor moves. Node's own stripVTControlCharacters takes quadratic time on some output. */
// oxlint-disable-next-line no-control-regex
const TERMINAL_CODE = /\x1b\[[0-?]{0,64}[@-~]/g;

export const withoutColours = (text: string): string => text.replace(TERMINAL_CODE, "");

/** Keeps the start and the end of a stream of any length. */
export class BoundedOutput {
  readonly #head: Buffer[] = [];
  readonly #tail: Buffer[] = [];
  #headBytes = 0;
  #tailBytes = 0;
  #totalBytes = 0;

  add(chunk: Buffer): void {
    this.#totalBytes += chunk.length;
    if (this.#headBytes < HEAD_BYTES) {
      this.#head.push(chunk);
      this.#headBytes += chunk.length;
      return;
    }
    this.#tail.push(chunk);
    this.#tailBytes += chunk.length;
    if (this.#tailBytes < 4 * TAIL_BYTES) return;
    this.#tail.push(Buffer.concat(this.#tail.splice(0)).subarray(-TAIL_BYTES));
    this.#tailBytes = TAIL_BYTES;
  }

  /** The same without a last line that is still being written. */
  wholeLines(): string {
    const text = this.text();
    return text.slice(0, text.lastIndexOf("\n") + 1);
  }

  /** Cuts fall between lines: half a secret would not be recognised, and so not masked. */
  text(): string {
    const kept = Buffer.concat([...this.#head, ...this.#tail]);
    if (this.#totalBytes <= HEAD_BYTES + TAIL_BYTES) return readable(kept);
    const head = kept.subarray(0, kept.lastIndexOf(NEWLINE, HEAD_BYTES - 1) + 1);
    const tailStart = kept.indexOf(NEWLINE, kept.length - TAIL_BYTES);
    const tail = kept.subarray(tailStart < 0 ? kept.length : tailStart + 1);
    const missingBytes = this.#totalBytes - head.length - tail.length;
    return `${readable(head)}[… ${missingBytes} bytes left out …]\n${readable(tail)}`;
  }
}

/** Output without colours and other control characters. */
export function readable(output: Buffer | string): string {
  return withoutColours(output.toString())
    .replace(/\r\n?/g, "\n")
    .replace(/(?:[^\P{Cc}\n\t]|\uFFFD)+/gu, "\uFFFD");
}

/** The end of a command's output, for a Fault's reason. Long lines are dropped, since a cut secret cannot be masked. */
export function lastLines(output: string): string {
  const lines = output.trim().split("\n").slice(-15);
  return lines.filter((line) => line && line.length <= 500).join("\n");
}
