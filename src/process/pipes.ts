import { constants, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runProgram } from "./program.ts";

// Node gives children sockets, on which `> /dev/stderr` and `cat /dev/stdin` fail. Commands get real pipes and files.

const PIPES_PER_BATCH = 16;

const spare: { readFd: number; writeFd: number }[] = [];
let filling: Promise<void> | undefined;

/** A new pipe. The caller closes `writeFd` once the child has it. */
export async function openPipe(): Promise<{ reader: Socket; writeFd: number }> {
  for (;;) {
    const pipe = spare.pop();
    if (pipe) return { reader: new Socket({ fd: pipe.readFd, writable: false }), writeFd: pipe.writeFd };
    await (filling ??= fill().finally(() => (filling = undefined)));
  }
}

async function fill(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "gatefleet-pipes-"));
  try {
    const paths = Array.from({ length: PIPES_PER_BATCH }, (_, index) => join(folder, String(index)));
    await runProgram("mkfifo", paths);
    for (const path of paths) {
      const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      spare.push({ readFd, writeFd: openSync(path, constants.O_WRONLY) });
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A descriptor of a nameless file that holds the text. */
export function openInput(text: string): number {
  const folder = mkdtempSync(join(tmpdir(), "gatefleet-input-"));
  try {
    writeFileSync(join(folder, "input"), text);
    return openSync(join(folder, "input"), "r");
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
