#!/usr/bin/env node
import { enableCompileCache } from "node:module";
import { homedir } from "node:os";
import { join } from "node:path";
import { CommanderError } from "commander";
import { EXIT, exitCodeOfError } from "./exit-codes.ts";
import { printError } from "./output.ts";
import { program } from "./program.ts";

// Node's default folder is under /tmp, where another user could leave code for us to run.
enableCompileCache(join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "gatefleet"));

// A reader such as `head` may leave early. That is no reason to skip the clean-up.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await program.parseAsync();
} catch (error) {
  const asked = error instanceof CommanderError && error.exitCode === 0;
  process.exitCode = asked
    ? EXIT.passed
    : error instanceof CommanderError
      ? EXIT.usage
      : exitCodeOfError(error);
  if (!asked)
    printError(error, { json: process.argv.includes("--json"), said: error instanceof CommanderError });
}
