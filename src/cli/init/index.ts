import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { GatefleetError, messageOf } from "../../core/errors.ts";
import { firstLine } from "../../core/text.ts";
import { searchPath } from "../../process/environment.ts";
import { LocalRepository } from "../local-repository.ts";
import { type Options, plain, print } from "../output.ts";
import { POLICY_FILE } from "../policy-file.ts";
import { type AgentFile, type AgentName, filesOf, FIRST_START } from "./agent-files.ts";
import { draftPolicy } from "./policy.ts";

type InitOptions = Options & { repo?: string; force?: boolean; agent?: AgentName };

export async function init({ agent, force = false, ...options }: InitOptions): Promise<void> {
  const repository = await LocalRepository.find(options.repo);
  const path = join(repository.path, POLICY_FILE);
  const isKept = existsSync(path) && !force;
  if (isKept && !agent) throw new GatefleetError("invalid", `${path} already exists. --force replaces it.`);
  const policy = isKept ? undefined : await draftPolicy(repository);
  // Every file is merged before any is written, so that one which cannot be merged leaves all as they were.
  const files = await Promise.all(
    (agent ? filesOf(agent, force) : []).map((file) => merge(repository.path, file)),
  );

  if (policy) await writeFile(path, policy.yaml);
  for (const file of files.filter(({ action }) => action !== "kept")) {
    await mkdir(dirname(file.path), { recursive: true });
    await writeFile(file.path, file.text);
  }

  const lines = [
    !policy
      ? `Kept ${path}.`
      : policy.stack
        ? `Wrote ${path} for ${policy.stack}.${agent ? "" : " Try it with `gatefleet run`."}`
        : `Wrote ${path}, but found no tests. Fill in the command that runs them.`,
    ...files.map(describeFile),
    ...(agent ? ["", ...nextSteps(agent, Boolean(policy))] : []),
  ];
  const written = agent && { files: files.map((file) => ({ path: file.path, action: file.action })) };
  print(options, { path, stack: policy?.stack ?? null, ...written }, () => plain(lines.join("\n")));
}

type Merged = Awaited<ReturnType<typeof merge>>;

async function merge(root: string, { adds, edit, ...file }: AgentFile) {
  const path = join(root, file.path);
  try {
    const exists = existsSync(path);
    // It refuses other encodings, whose text would not survive being written again.
    const before = exists ? new TextDecoder("utf-8", { fatal: true }).decode(await readFile(path)) : "";
    const text = edit(before);
    return { path, adds, text, action: !exists ? "created" : text === before ? "kept" : "updated" } as const;
  } catch (error) {
    const why = firstLine(messageOf(error), 200);
    throw new GatefleetError("invalid", `Cannot add ${adds} to ${path}: ${why}. Nothing was written.`);
  }
}

function describeFile({ path, adds, action }: Merged): string {
  if (action === "kept") return `Kept ${path}, which has ${adds} already.`;
  return action === "created" ? `Wrote ${path}, with ${adds}.` : `Added ${adds} to ${path}.`;
}

function nextSteps(agent: AgentName, isPolicyNew: boolean): string[] {
  const isInstalled = searchPath().some((folder) => existsSync(join(folder, "gatefleet")));
  return [
    isPolicyNew && `Commit these files. ${POLICY_FILE} counts once it is on the base branch, and not before.`,
    !isInstalled && "Put `gatefleet` on your PATH, where the agent will look for it.",
    FIRST_START[agent],
  ].filter((line) => line !== false);
}
