import { stripVTControlCharacters, styleText } from "node:util";
import { Fault, GatefleetError, messageOf } from "../core/errors.ts";

/** What every command is given besides its own options. */
export interface Options {
  json?: boolean;
}

/** Text from a change or a tool must not drive the terminal. */
export function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "\uFFFD");
}

export type Colour = "green" | "red" | "yellow" | "dim" | "bold";

/** Colours a word for a stream that shows colours. */
export function paint(colour: Colour, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return stream.isTTY && stream.hasColors() ? styleText(colour, text) : text;
}

/** Prints a command's result: one JSON value, or else the text for people. */
export function print({ json }: Options, value: unknown, text: () => string): void {
  const shown = json ? JSON.stringify(value, null, 2) : text();
  if (shown) process.stdout.write(`${shown}\n`);
}

/** Where remarks and progress go. With `--json`, stdout is kept for the result. */
export const remarksOf = ({ json }: Options): NodeJS.WriteStream => (json ? process.stderr : process.stdout);

export function remark(options: Options, text: string): void {
  remarksOf(options).write(`${plain(text)}\n`);
}

export function printError(error: unknown, { json, said }: Options & { said: boolean }): void {
  // Only a bug needs its stack. The system's errors, such as a full disk, say enough without one.
  const expected = error instanceof GatefleetError || error instanceof Fault || "syscall" in Object(error);
  const message = messageOf(error);
  if (!said)
    process.stderr.write(`gatefleet: ${plain(expected ? message : ((error as Error).stack ?? message))}\n`);
  const code = error instanceof GatefleetError ? error.code : said ? "invalid" : "internal";
  if (json) print({ json }, { error: { code, message } }, () => "");
}

/** Aligned columns under a heading. */
export function table(heading: string[], rows: (string | number | null)[][]): string {
  const cells = [heading, ...rows].map((row) =>
    row.map((cell) => plain(String(cell ?? "")).replaceAll("\n", " ")),
  );
  const widths = heading.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const lines = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
  return lines.map((line, index) => (index === 0 ? paint("dim", line) : line)).join("\n");
}
