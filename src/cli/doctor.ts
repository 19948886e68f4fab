import { existsSync } from "node:fs";
import type { App } from "../app.ts";
import { type Config, readConfig } from "../config.ts";
import { messageOf } from "../core/errors.ts";
import { GATES } from "../core/gates.ts";
import { grantsOf, modelKeysOf, type Policy } from "../core/policy/policy.ts";
import { checkRemote } from "../git/refs.ts";
import { git } from "../git/git.ts";
import { listProjects } from "../operations/projects.ts";
import { findProgram, probeSandbox } from "../process/probe.ts";
import { EXIT } from "./exit-codes.ts";
import { withApp } from "./open.ts";
import { type Options, paint, plain, print } from "./output.ts";
import { POLICY_FILE, readPolicyFile } from "./policy-file.ts";

interface Diagnosis {
  name: string;
  ok: boolean;
  detail: string;
}

/** Runs one examination, which returns what it found or throws what is wrong. */
type Examine = (name: string, look: () => Promise<string>) => Promise<boolean>;

const MIN_GIT = "2.38";

export async function doctor(options: Options): Promise<number> {
  const config = readConfig();
  const results: Diagnosis[] = [];
  const examine: Examine = async (name, look) => {
    const result = await look().then(
      (detail) => ({ name, ok: true, detail }),
      (error: unknown) => ({ name, ok: false, detail: messageOf(error) }),
    );
    results.push(result);
    return result.ok;
  };

  await examine("Node", async () => atLeast(process.versions.node, "26"));
  await examine("git", async () =>
    atLeast(/[\d.]+/.exec(String(await git(["version"])))?.[0] ?? "0", MIN_GIT),
  );
  const confined = await examine("Sandbox", async () => {
    if (config.sandbox === "none") return "off: GATEFLEET_SANDBOX is none, so changes' code runs unconfined";
    const problem = await probeSandbox();
    if (problem) throw new Error(problem);
    return "bubblewrap works";
  });
  const sandbox = confined ? config.sandbox : "none";

  await examine("Postgres", () =>
    withApp(async (app) => {
      if (sandbox === "bwrap") {
        await examine("Trees", async () => {
          const problem = await (await app.cache()).probeOverlay();
          return problem
            ? `copied for each check, which is slower than an overlay: ${problem}`
            : "overlays work";
        });
      }
      for (const { id, repo, policy } of await listProjects(app)) {
        await examine(`Project ${id}`, async () => {
          if (repo) await checkRemote((await app.repository(repo, policy)).remote);
          return examinePolicy(policy, sandbox);
        });
      }
      // Without the sandbox, a command can read the worker's password anyway.
      if (config.sandbox === "bwrap") {
        await examine("Database logins", async () => {
          await app.guardNetwork();
          return "a command with the network cannot log in without a password";
        });
      }
      return describeDatabase(app);
    }),
  );
  if (existsSync(POLICY_FILE))
    await examine(POLICY_FILE, async () => examinePolicy(await readPolicyFile(POLICY_FILE), sandbox));

  const ok = results.every((result) => result.ok);
  const line = (result: Diagnosis) =>
    `${result.ok ? paint("green", "ok     ") : paint("red", "problem")} ${result.name}: ${plain(result.detail)}`;
  print(options, { ok, checks: results }, () => results.map(line).join("\n"));
  return ok ? EXIT.passed : EXIT.usage;
}

function atLeast(version: string, minimum: string): string {
  if (version.localeCompare(minimum, "en", { numeric: true }) >= 0) return version;
  throw new Error(`${version} is too old: install ${minimum} or later.`);
}

async function describeDatabase({ store, config }: App): Promise<string> {
  const session = await store.db.openSession(10_000);
  try {
    const { rows } = await session.executeSql(
      "select current_setting('server_version') as version, count(*) as workers from engine.v_workers",
    );
    const [{ version, workers }] = rows as [{ version: string; workers: string }];
    const where = config.databaseUrl ? "at DATABASE_URL" : `embedded in ${config.home}`;
    const pooled = ", behind a pooler. For takeover within a second, set GATEFLEET_DIRECT_DATABASE_URL";
    return `${atLeast(version, "14")}, ${where}, live workers: ${workers}${session.direct ? "" : pooled}`;
  } finally {
    session.close();
  }
}

/** Looks for each command's program where the command will, and for each variable that the policy names. */
async function examinePolicy(policy: Policy, sandbox: Config["sandbox"]): Promise<string> {
  const checks = GATES.flatMap((gate) => policy[gate]);
  const [problems, notes]: [string[], string[]] = [[], []];
  for (const holder of [policy.setup, policy.agent, ...checks]) {
    if (!holder || !("run" in holder)) continue;
    // A path lies in the repository, and an assignment or a subshell says nothing of the program.
    const program = /^([\w.+-]+)(\s|$)/.exec(holder.run)?.[1];
    if (!program || (await findProgram(program, { sandbox, mounts: holder.mounts }))) continue;
    // A preset's CLI is the worker's to provide.
    if (policy.setup && holder !== policy.setup && !("preset" in holder))
      notes.push(`${program} must come from setup`);
    else
      problems.push(
        `${program} is not found${sandbox === "none" ? "" : " in the sandbox"}: install it, or add its folder to mounts`,
      );
  }

  const secrets = [...policy.notify, policy.agent].flatMap((target) =>
    "secretEnv" in target ? target.secretEnv : [],
  );
  const unset = (names: string[]) =>
    [...new Set(names)].filter((name) => !process.env[name]).map((name) => `${name} is not set`);
  problems.push(...unset([...secrets, ...modelKeysOf(policy)]));
  notes.push(...unset(grantsOf(policy).flatMap(({ env }) => env)));
  if (problems.length > 0) throw new Error(problems.join("; "));
  return notes.join("; ") || "its programs and variables are here";
}
