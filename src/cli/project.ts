import { stringify } from "yaml";
import { GATES } from "../core/gates.ts";
import type { ProjectView } from "../core/fleet-types.ts";
import { plural } from "../core/text.ts";
import { getProject, listProjects, setProject } from "../operations/projects.ts";
import { removeProject } from "../operations/remove-project.ts";
import { operator, withApp } from "./open.ts";
import { type Options, plain, print, table } from "./output.ts";
import { readPolicyFile } from "./policy-file.ts";

function describe(projects: ProjectView[]): string {
  const rows = projects.map(({ id, repo, policy }) => [
    id,
    repo ?? "(none)",
    ...GATES.map((gate) => policy[gate].map(({ name }) => name).join(", ")),
    (policy.agent.type === "command" && policy.agent.preset?.name) || policy.agent.type,
  ]);
  return rows.length > 0 ? table(["PROJECT", "REPOSITORY", "QA", "SECOPS", "AGENT"], rows) : "No projects.";
}

export async function set(
  id: string,
  options: Options & { repo?: string | false; config: string },
): Promise<void> {
  const policy = await readPolicyFile(options.config);
  const repo = options.repo === false ? null : options.repo;
  const project = await withApp((app) => setProject(app, operator(), { id, repo, policy }));
  print(options, project, () => describe([project]));
}

export async function list(options: Options): Promise<void> {
  const projects = await withApp(listProjects);
  print(options, projects, () => describe(projects));
}

export async function show(id: string, options: Options): Promise<void> {
  const project = await withApp((app) => getProject(app, { id }));
  const lines = [
    `Project:    ${id}${project.registered ? "" : " (only given to `gatefleet run`, so it is in no list)"}`,
    `Repository: ${project.repo ?? "(none)"}`,
    `Open tasks: ${project.openTasks}`,
    "Policy, with its defaults:",
    stringify(project.policy, { aliasDuplicateObjects: false }).trimEnd().replace(/^/gm, "  "),
  ];
  print(options, project, () => plain(lines.join("\n")));
}

export async function remove(id: string, options: Options & { force?: boolean }): Promise<void> {
  const removal = await withApp((app) => removeProject(app, operator(), { id, force: options.force }));
  const { cancelled, pushing } = removal;
  const lines = [
    `Removed project ${id}${cancelled.length > 0 ? `, and cancelled ${plural(cancelled.length, "task")}` : ""}.`,
    ...pushing.map((task) => `Task ${task} was being pushed. Look at its base to see whether it landed.`),
  ];
  print(options, removal, () => lines.join("\n"));
}
