import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { hasSandbox } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

const FILE_BYTES = 2 ** 19;

it.runIf(hasSandbox)("blames a full home on nobody, at whichever step the space runs out", async () => {
  const write = (name) => `head -c ${FILE_BYTES} /dev/urandom > ${name}`;
  const source = makeRepository({ "install.sh": "true" });
  source.commitOn("feature", { large: randomBytes(FILE_BYTES), "install.sh": write("deps") });
  const volume = temporaryFolder();
  const input = {
    volume,
    url: source.path,
    setup: { run: "sh install.sh" },
    agent: write("fix"),
    stepBytes: FILE_BYTES * 0.75,
  };
  const script = join(import.meta.dirname, "../support/full-home-process.ts");
  const mount = ["--dev-bind", "/", "/", "--size", String(16 * FILE_BYTES), "--tmpfs", volume];
  const node = [process.execPath, script, JSON.stringify(input)];
  const { stdout } = await promisify(execFile)("bwrap", ["--die-with-parent", ...mount, ...node]);

  const { fixed, failures } = JSON.parse(stdout);
  expect(fixed).toBe(true);
  expect(failures.length).toBeGreaterThan(8);
  const isOurs = ({ name, transient, origin }) =>
    ["GatefleetError", "Fault"].includes(name) && transient && origin === "infra";
  expect(failures.filter((failure) => !isOurs(failure))).toEqual([]);
});
