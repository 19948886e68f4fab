import { html } from "hono/html";
import type { DiffLine } from "../../../core/diff-lines.ts";
import type { Finding } from "../../../core/findings.ts";
import type { TaskView } from "../../../core/task-view.ts";
import { plural, shortCommit } from "../../../core/text.ts";
import { FILES_PER_PAGE, listChangedFiles, readFileDiff } from "../../../operations/diff.ts";
import { type GuardedRequest, taskOf } from "../../route.ts";
import { badge, choice, count, fragment, type Html, link, taskPath, visible } from "../parts.ts";
import { findingItem, foldedList } from "./findings.ts";

const OPEN_FILES = 20;
const MAX_LINE_CHARS = 2000;
const SIGNS = { added: "+", removed: "−", kept: "", note: "" };

/** The part of a task's page that holds its diff. `rejected` is the last commit that was sent back, if there is one. */
export function changesSection(
  { query }: GuardedRequest,
  task: TaskView,
  rejected: string | undefined,
): Html {
  const since = query.since && rejected;
  const { head, base } = task;
  const source = link(`${taskPath(task)}/files`, {
    head,
    from: since || base,
    since: since && "rejection",
    path: query.path,
    page: query.page,
  });
  const view = (value?: string) => `${link(taskPath(task), { since: value })}#changes`;
  return html`<section id="changes">
    <div class="heading">
      <h2>Changes</h2>
      ${
        rejected &&
        html`<nav class="choices" aria-label="What to compare with">
          ${choice("Whole change", view(), !since)}
          ${choice(`Since the last rejection (${shortCommit(rejected)})`, view("rejection"), Boolean(since))}
        </nav>`
      }
    </div>
    ${fragment("files", source)}
  </section>`;
}

export async function changedFiles(request: GuardedRequest): Promise<Html> {
  const { services, caller, query } = request;
  const { head, from, since, path } = query;
  const key = taskOf(request);
  const { total, matching, page, files } = await listChangedFiles(services, caller, { ...query, ...key });
  const items = files.map(
    (file, place) =>
      html`<details id="file-${file.index}" class="card file" ${place < OPEN_FILES && "open"}>
        <summary>
          ${badge(file.status, file.status)}
          <code>${file.oldPath && [visible(file.oldPath), " → "]}${visible(file.path)}</code>
          ${file.findings.length > 0 && badge("warning", plural(file.findings.length, "finding"))}
        </summary>
        ${fragment(`lines-${file.index}`, link(`${taskPath(key)}/lines`, { head, from, file: String(file.index) }))}
      </details>`,
  );
  if (total <= FILES_PER_PAGE)
    return html`<p class="dim">${plural(total, "file")} changed.</p>
      ${items}`;

  const [first, last] = [page * FILES_PER_PAGE, page * FILES_PER_PAGE + files.length];
  const turn = (text: string, to: number) =>
    choice(text, `${link(taskPath(key), { since, path, page: String(to) })}#changes`, false);
  const pager = html`<nav class="choices" aria-label="More files">
    ${page > 0 && turn("← Earlier files", page - 1)}${last < matching && turn("Later files →", page + 1)}
  </nav>`;
  return html`<div class="heading">
      <p class="dim">
        ${count(total)} files changed${path && `, ${count(matching)} with “${path}”`}.
        ${files.length > 0 && `These are ${count(first + 1)} to ${count(last)}.`}
      </p>
      <form action="${taskPath(key)}#changes" role="search">
        ${since && html`<input type="hidden" name="since" value="${since}" />`}
        <input
          type="search"
          name="path"
          value="${path}"
          aria-label="Filter by path"
          placeholder="Filter by path"
        />
      </form>
      ${pager}
    </div>
    ${items}${pager}`;
}

export async function fileLines(request: GuardedRequest): Promise<Html> {
  const { services, caller, query } = request;
  const { lines, linesLeftOut, findings } = await readFileDiff(services, caller, {
    ...query,
    ...taskOf(request),
  });
  const shown = new Set(lines.flatMap(({ after }) => after ?? []));
  const byLine = Map.groupBy(findings, ({ line = 0 }) => (shown.has(line) ? line : "elsewhere"));
  const remarks = (some: Finding[] | undefined) =>
    some && html`<div class="remarks">${foldedList(some.map(findingItem))}</div>`;
  const missing =
    linesLeftOut > 0
      ? `${count(linesLeftOut)} more lines are not shown. Read them with git.`
      : lines.length === 0 && "There are no lines to show.";
  return html`${remarks(byLine.get("elsewhere"))}
  ${lines.map((line) => [diffLine(line), remarks(byLine.get(line.after ?? 0))])}
  ${missing && html`<p class="remarks dim">${missing}</p>`}`;
}

function diffLine({ kind, before, after, text }: DiffLine): Html {
  const more = text.length - MAX_LINE_CHARS;
  const rest = more > 0 && html`<mark>${count(more)} more characters</mark>`;
  const code = visible(text.slice(0, MAX_LINE_CHARS).replace(/\r$/, ""));
  // prettier-ignore
  return html`<div class="line ${kind}"><i>${before}</i><i>${after}</i><i>${SIGNS[kind]}</i><code>${code}${rest}</code></div>`;
}
