import { resolve } from "node:path";
import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import type { ProjectView } from "../core/fleet-types.ts";
import { GATES } from "../core/gates.ts";
import { idSchema, parseInput } from "../core/names.ts";
import type { Policy } from "../core/policy/policy.ts";
import { parsePolicy } from "../core/policy/validate.ts";
import { listProjects as readProjects, makeRules, saveProject } from "../store/rules.ts";
import { authorize, type Caller, may } from "./permissions.ts";
import type { Services } from "./services.ts";

const repoSchema = z
  .string()
  .regex(/^[^-\p{Cc}][^\p{Cc}]{0,2000}$/u, "must be a URL or a path, not a flag")
  .transform((repo) => (/^[^/]+:/.test(repo) ? repo : resolve(repo)));

const projectSchema = z.object({ id: idSchema, repo: repoSchema.nullish(), policy: z.unknown() });

/** Registers a project or replaces its settings. Rounds that are open keep the ones that they started with. */
export async function setProject(services: Services, caller: Caller, input: unknown): Promise<ProjectView> {
  authorize(caller, "setProject");
  const { id, repo = null, policy: given } = parseInput(projectSchema, input);
  const policy =
    typeof given === "string"
      ? (await import("../core/policy/parse.ts")).parsePolicyText(given, "policy")
      : parsePolicy(given);
  if (repo === null) requireNoRepository(policy);
  else await checkRepository(services, repo, policy);
  await saveProject(services.store.db, { id, rules: makeRules(repo, policy), registered: true });
  return { id, repo, policy };
}

/** The projects that the caller may see. `policy` is left out for one who may not read it. */
export async function showProjects(
  services: Services,
  caller: Caller,
): Promise<(Omit<ProjectView, "policy"> & Partial<ProjectView>)[]> {
  const scope = authorize(caller, "read");
  const projects = (await listProjects(services)).filter(({ id }) => scope === null || id === scope);
  return may(caller, "readPolicy") ? projects : projects.map(({ id, repo }) => ({ id, repo }));
}

/** Internal: it checks no permission. Users call `showProjects`. */
export async function listProjects({ store }: Services): Promise<ProjectView[]> {
  const projects = await readProjects(store);
  return projects.map(({ id, rules: { repo, policy } }) => ({ id, repo, policy }));
}

async function checkRepository(services: Services, repo: string, policy: Policy): Promise<void> {
  if (/^https?:\/\/[^/]*@|^\w+:\/\/[^/]*:[^/]*@/i.test(repo)) {
    throw new GatefleetError(
      "invalid",
      "The repository's URL holds a user name or password, which would be stored and shown. " +
        "Use a git credential helper, an SSH key or the policy's forge block.",
    );
  }
  const { checkRemote } = await import("../git/refs.ts");
  await checkRemote((await services.repository(repo, policy)).remote);
}

function requireNoRepository(policy: Policy): void {
  const check = GATES.flatMap((gate) => policy[gate]).find(
    ({ type, paths }) => paths !== undefined || (type !== "custom" && type !== "external"),
  );
  const needy = [
    check && `Check "${check.name}"`,
    policy.agent.type === "command" && "The command agent",
    policy.setup && "setup",
    policy.forge && "forge",
    policy.land && "land",
  ].find(Boolean);
  if (needy) throw new GatefleetError("invalid", `${needy} needs a repository, but the project has none.`);
}
