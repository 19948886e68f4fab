import { StringDecoder } from "node:string_decoder";
import { withoutColours } from "../../../process/output.ts";
import { splitPrefix } from "../workspace-prefix.ts";
import { GO_VARIABLES, readCargo, readCtest, readGo } from "./compiled.ts";
import { readFailures, readMocha, readNodeSpec, readTap, readTicks } from "./javascript.ts";
import { PYTEST_VARIABLES, readPytest, readUnittest } from "./python.ts";
import { type LineReader, Tally } from "./tally.ts";

/** A longer line is no runner's result. */
const MAX_LINE_CHARS = 2000;

const MAX_WORKSPACES = 2000;

const READERS = [
  readTap,
  readNodeSpec,
  readTicks,
  readMocha,
  readFailures,
  readPytest,
  readUnittest,
  readGo,
  readCargo,
  readCtest,
];

/** Variables that make runners name the tests which they would otherwise only count. */
export const NAMING_VARIABLES = { ...PYTEST_VARIABLES, ...GO_VARIABLES };

/** Finds tests in a command's output as it arrives, since only its start and end are kept. */
export function watchOutput() {
  const tally = new Tally();
  const createReaders = () => READERS.map((create) => create(tally));
  // Workspaces that run side by side mix their lines, so each has its own readers.
  const readersOf = new Map<string, LineReader[]>();
  const decoder = new StringDecoder();
  let rest = "";

  function read(text: string): void {
    const lines = (rest + text).split("\n");
    rest = (lines.pop() ?? "").slice(0, MAX_LINE_CHARS);
    for (const whole of lines) {
      if (whole.length >= MAX_LINE_CHARS) continue;
      const [prefix, line] = splitPrefix(withoutColours(whole).trimEnd());
      if (!readersOf.has(prefix) && readersOf.size < MAX_WORKSPACES) readersOf.set(prefix, createReaders());
      for (const reader of readersOf.get(prefix) ?? []) reader(line);
    }
  }

  return {
    onOutput: (chunk: Buffer) => read(decoder.write(chunk)),
    finish(): Tally {
      read("\n");
      return tally;
    },
  };
}
