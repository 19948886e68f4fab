import { existsSync } from "node:fs";
import { join } from "node:path";
import { GatefleetError } from "../../core/errors.ts";
import { parsePolicyText } from "../../core/policy/parse.ts";
import type { Policy } from "../../core/policy/policy.ts";
import type { Tree } from "../detect-policy/stack.ts";
import type { LocalRepository } from "../local-repository.ts";
import { POLICY_FILE, readPolicyFile } from "../policy-file.ts";
import type { Base, Head } from "./choose-change.ts";

export interface Chosen {
  policy: Policy;
  /** Where it came from, for people. */
  from: string;
  /** The commands, if they were guessed. */
  guessed?: string[];
}

/** The base's policy, else an uncommitted one, else what `init` would write. Never one that the change brings. */
export async function choosePolicy(repository: LocalRepository, head: Head, base: Base): Promise<Chosen> {
  const committed = await repository.read(base.tip, POLICY_FILE);
  if (committed !== null) {
    return {
      policy: parsePolicyText(committed, `${base.name}:${POLICY_FILE}`),
      from: `${POLICY_FILE} on ${base.name}`,
    };
  }
  const path = join(repository.path, POLICY_FILE);
  // When the working tree is the change, an uncommitted policy is part of it.
  const isApart = !head.worktree && existsSync(path);
  if (isApart && (await repository.ask("status", "--porcelain", "--ignored", "--", POLICY_FILE))) {
    return { policy: await readPolicyFile(path), from: `the uncommitted ${POLICY_FILE}` };
  }

  const when = head.worktree ? `once it is committed on ${base.name}` : "only with --config";
  const own = existsSync(path) ? `. The change's own ${POLICY_FILE} counts ${when}` : "";
  const { detectPolicy } = await import("../detect-policy/index.ts");
  const detected = await detectPolicy(...(await readTrees(repository, head, base)));
  if (!detected) {
    const advice = `Run \`gatefleet init\` and put your test command in the ${POLICY_FILE} that it writes`;
    throw new GatefleetError("invalid", `Found no tests in ${repository.path}. ${advice}${own}.`);
  }
  const policy = parsePolicyText(detected.yaml, "the detected policy");
  const from = `what \`gatefleet init\` would write for ${detected.stack}${own}`;
  const checks = policy.qa.flatMap((check) =>
    check.type === "command" ? `${check.name}: ${check.run}` : [],
  );
  return { policy, from, guessed: [...(policy.setup ? [`setup: ${policy.setup.run}`] : []), ...checks] };
}

/** The base's tip, and the same with the files that the change touches as it has them. */
async function readTrees(repository: LocalRepository, head: Head, base: Base): Promise<[Tree, Tree]> {
  const listOf = (commit: string) => repository.paths("ls-tree", "-r", "-z", "--name-only", commit);
  const [onBase, onHead, paths] = await Promise.all([
    listOf(base.tip),
    listOf(head.commit),
    repository.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", base.mergeBase, head.commit),
  ]);
  const touched = new Set(paths);
  const texts = new Map<string, Promise<string | null>>();
  function read(commit: string, path: string) {
    const text = texts.get(commit + path) ?? repository.read(commit, path);
    texts.set(commit + path, text);
    return text;
  }
  return [
    { list: onBase.sort(), read: (path) => read(base.tip, path) },
    {
      list: [
        ...onBase.filter((path) => !touched.has(path)),
        ...onHead.filter((path) => touched.has(path)),
      ].sort(),
      read: (path) => read(touched.has(path) ? head.commit : base.tip, path),
    },
  ];
}
