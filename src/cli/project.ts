import { GATES } from "../core/gates.ts";
import type { ProjectView } from "../core/fleet-types.ts";
import { listProjects, setProject } from "../operations/projects.ts";
import { operator, withApp } from "./open.ts";
import { type Options, print, table } from "./output.ts";
import { readPolicyFile } from "./policy-file.ts";

function describe(projects: ProjectView[]): string {
  const rows = projects.map(({ id, repo, policy }) => [
    id,
    repo ?? "(none)",
    ...GATES.map((gate) => policy[gate].map(({ name }) => name).join(", ")),
    policy.agent.type,
  ]);
  return rows.length > 0 ? table(["PROJECT", "REPOSITORY", "QA", "SECOPS", "AGENT"], rows) : "No projects.";
}

export async function set(id: string, options: Options & { repo?: string; config: string }): Promise<void> {
  const policy = await readPolicyFile(options.config);
  const project = await withApp((app) => setProject(app, operator(), { id, repo: options.repo, policy }));
  print(options, project, () => describe([project]));
}

export async function list(options: Options): Promise<void> {
  const projects = await withApp(listProjects);
  print(options, projects, () => describe(projects));
}
