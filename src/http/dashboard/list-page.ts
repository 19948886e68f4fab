// What the inbox, the task list and the landing queue have in common.
import { html } from "hono/html";
import { hasWorkers } from "../../operations/overview.ts";
import { showProjects } from "../../operations/projects.ts";
import type { GuardedRequest } from "../route.ts";
import { page } from "./layout.ts";
import { choice, type Html, link } from "./parts.ts";

const NO_PROJECTS = html`<div id="first-steps" class="card">
  <p>The fleet has no project yet. In your repository, run:</p>
  <pre>
[ -e gatefleet.yaml ] || gatefleet init
gatefleet project set my-project --repo . --config gatefleet.yaml
gatefleet submit my-project first-task --head HEAD</pre>
  <p class="dim">
    The last line has your checked-out branch judged. Use the same <code>DATABASE_URL</code> as this server,
    if it has one.
  </p>
</div>`;

export const firstTask = (projectId: string): Html =>
  html`<div id="first-steps" class="card">
    <p>There are no tasks yet. To have a branch judged, put its name in place of <code>my-branch</code>:</p>
    <pre>gatefleet submit ${projectId} first-task --head my-branch</pre>
  </div>`;

interface Shown {
  /** No worker is alive. */
  isStalled: boolean;
  /** The project to name in an example. */
  someProject: string;
}

/** A page under a heading, the choice of project and the search. An empty fleet gets its first steps instead. */
export async function listPage(
  request: GuardedRequest,
  title: string,
  render: (shown: Shown) => Promise<Html>,
): Promise<Html> {
  const { services, caller, token, projectId, query, c } = request;
  const [projects, isStaffed] = await Promise.all([
    showProjects(services, caller),
    hasWorkers(services, caller),
  ]);
  const someProject = projectId ?? projects[0]?.id;
  const content = someProject ? await render({ isStalled: !isStaffed, someProject }) : NO_PROJECTS;
  const inProject = (project?: string) =>
    link(c.req.path, { project, status: query.status, search: query.search });
  const choices = html`<nav class="choices" aria-label="Projects">
    ${choice("All projects", inProject(), !projectId)}
    ${projects.map(({ id }) => choice(id, inProject(id), id === projectId))}
  </nav>`;
  return page(
    { title, token, projectId, isStalled: !isStaffed },
    html`<div class="heading">
        <h1>${title}</h1>
        <form id="search" action="/tasks" role="search">
          ${projectId && html`<input type="hidden" name="project" value="${projectId}" />`}
          <input
            type="search"
            name="search"
            value="${query.search}"
            aria-label="Search"
            placeholder="Search tasks, branches, commits, text"
          />
        </form>
      </div>
      ${!caller.projectId && (projects.length > 1 || projectId) && choices}${content}`,
  );
}
