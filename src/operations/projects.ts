import { isAbsolute, resolve } from "node:path";
import { z } from "zod";
import { GatefleetError } from "../core/errors.ts";
import type { ProjectDetails, ProjectView } from "../core/fleet-types.ts";
import { GATES } from "../core/gates.ts";
import { idSchema, parseInput } from "../core/names.ts";
import type { Policy } from "../core/policy/policy.ts";
import { parsePolicy } from "../core/policy/validate.ts";
import { readOpenTasks } from "../store/remove-project.ts";
import { listProjects as readProjects, makeRules, saveProject, unknownProject } from "../store/rules.ts";
import { authorize, type Caller, may } from "./permissions.ts";
import type { Services } from "./services.ts";

const isUrl = (repo: string) => /^[^/]+:/.test(repo);
export const isRelativePath = (repo: string): boolean => !isUrl(repo) && !isAbsolute(repo);

const repoSchema = z
  .string()
  .regex(/^[^-\p{Cc}][^\p{Cc}]{0,2000}$/u, "must be a URL or a path, not a flag")
  .transform((repo) => (isUrl(repo) ? repo : resolve(repo)));

const nameSchema = z.object({ id: idSchema });
const projectSchema = nameSchema.extend({ repo: repoSchema.nullish(), policy: z.unknown() });

/** `policy` is left out for a caller who may not read it. */
type Shown<View extends ProjectView> = Omit<View, "policy"> & Partial<Pick<View, "policy">>;

/**
 * Registers a project or replaces its settings. Rounds that are open keep the ones that they started with.
 * Without `repo`, the project keeps its repository. With null, it has none.
 */
export async function setProject(services: Services, caller: Caller, input: unknown): Promise<ProjectView> {
  authorize(caller, "setProject");
  const { id, repo: asked, policy: given } = parseInput(projectSchema, input);
  const policy =
    typeof given === "string"
      ? (await import("../core/policy/parse.ts")).parsePolicyText(given, "policy")
      : parsePolicy(given);
  for (;;) {
    const [kept] = asked === undefined ? await readProjects(services.store, id) : [];
    const repo = asked ?? kept?.rules.repo ?? null;
    if (repo === null) requireNoRepository(policy);
    else await checkRepository(services, repo, policy);
    // Another call may have moved the repository during that check. Then this one starts again, and keeps the new one.
    const replacing = asked === undefined ? (kept?.rules.id ?? null) : undefined;
    const rules = makeRules(repo, policy);
    if (await saveProject(services.store.db, { id, rules, registered: true, replacing }))
      return { id, repo, policy };
  }
}

/** One project by its name, which may be that of a repository that was only given to `run`. */
export async function showProject(
  services: Services,
  caller: Caller,
  input: unknown,
): Promise<Shown<ProjectDetails>> {
  const { id } = parseInput(nameSchema, input);
  authorize(caller, "read", id);
  const { policy, ...project } = await getProject(services, { id });
  return may(caller, "readPolicy") ? { ...project, policy } : project;
}

/** Internal: it checks no permission. Users call `showProject`. */
export async function getProject({ store }: Services, input: unknown): Promise<ProjectDetails> {
  const { id } = parseInput(nameSchema, input);
  const [project] = await readProjects(store, id);
  if (!project) throw unknownProject(id);
  const { rules, registered, updatedAt } = project;
  const openTasks = (await readOpenTasks(store.db, id)).length;
  return { id, repo: rules.repo, registered, openTasks, updatedAt, policy: rules.policy };
}

/** The registered projects that the caller may see. */
export async function showProjects(services: Services, caller: Caller): Promise<Shown<ProjectView>[]> {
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
