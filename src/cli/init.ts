import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { GatefleetError } from "../core/errors.ts";
import { detectPolicy } from "./detect-policy/index.ts";
import { LocalRepository } from "./local-repository.ts";
import { type Options, print } from "./output.ts";
import { POLICY_FILE } from "./policy-file.ts";

/** It is not a valid policy until someone fills it in, so it passes nothing by accident. */
const BLANK = `# No tests were found in this repository. Put the command that runs them after "run:".
qa:
  - name: tests
    type: command
    run:
  - { name: guard, type: guard }
secops:
  - { name: secrets, type: secrets }
`;

export async function init(options: Options & { repo?: string; force?: boolean }): Promise<void> {
  const repository = await LocalRepository.find(options.repo);
  const detected = await detectPolicy({
    list: await repository.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
    read: (file) => readFile(join(repository.path, file), "utf8").catch(() => null),
  });
  const path = join(repository.path, POLICY_FILE);
  await writeFile(path, detected?.yaml ?? BLANK, { flag: options.force ? "w" : "wx" }).catch(
    (error: NodeJS.ErrnoException) => {
      throw error.code === "EEXIST"
        ? new GatefleetError("invalid", `${path} already exists. --force replaces it.`)
        : error;
    },
  );
  print(options, { path, stack: detected?.stack ?? null }, () =>
    detected
      ? `Wrote ${path} for ${detected.stack}. Try it with \`gatefleet run\`.`
      : `Wrote ${path}, but found no tests. Fill in the command that runs them.`,
  );
}
