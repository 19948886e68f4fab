import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { detectPolicy } from "../detect-policy/index.ts";
import type { LocalRepository } from "../local-repository.ts";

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

/** A policy for the files in the working tree. `stack` is null if they hold no tests. */
export async function draftPolicy(
  repository: LocalRepository,
): Promise<{ yaml: string; stack: string | null }> {
  const detected = await detectPolicy({
    list: await repository.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
    read: (file) => readFile(join(repository.path, file), "utf8").catch(() => null),
  });
  return detected ?? { yaml: BLANK, stack: null };
}
