import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { html, raw } from "hono/html";
import type { Token } from "../../store/tokens.ts";
import { SIGN_IN_PATH } from "../access.ts";
import { PRIVATE_HEADERS, type HttpError } from "../http-error.ts";
import type { HttpContext } from "../route.ts";
import { type Html, link } from "./parts.ts";

// Both are inline, so the sign-in page needs no route that is open to strangers.
const read = (...names: string[]) =>
  names
    .map((name) => readFileSync(new URL(`browser/${name}`, import.meta.url), "utf8"))
    .join("\n")
    .replaceAll("\r", "");
const style = read("page.css", "parts.css", "diff.css", "phone.css");
// The modules become one, in which each already sees the others' names.
const script = read("patch.js", "clicks.js", "drafts.js", "live.js", "forms.js").replace(/^import .*$/gm, "");
const ASSETS = raw(`<style>${style}</style><script type="module">${script}</script>`);
const allow = (text: string) => `'sha256-${hash("sha256", text, "base64")}'`;

const HEADERS = {
  ...PRIVATE_HEADERS,
  "content-type": "text/html; charset=utf-8",
  "content-security-policy":
    `default-src 'none'; script-src ${allow(script)}; style-src ${allow(style)}; connect-src 'self'; ` +
    "img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
};

const GATE = "M2 14V2h3v12zM11 14V2h3v12zM5 5h6v2H5zM5 9h6v2H5z";
const ICON = `data:image/svg+xml,${encodeURIComponent(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#4a72e8" d="${GATE}"/></svg>`)}`;

export async function htmlResponse(
  content: Html,
  status = 200,
  headers?: Record<string, string>,
): Promise<Response> {
  return new Response(String(await content), { status, headers: { ...HEADERS, ...headers } });
}

interface PageContext {
  title: string;
  token?: Token;
  /** The project that the lists are narrowed to. */
  projectId?: string;
  /** No worker is alive. */
  isStalled?: boolean;
}

const NO_WORKER = html`<p id="no-worker" class="card approval">
  No worker is running, so no task will move. Start one with <code>gatefleet worker</code>.
</p>`;

function navigation({ title, token, projectId: project }: PageContext): Html | undefined {
  const tab = (name: string, href: string, heading = name) =>
    html`<a href="${href}" aria-current="${title === heading ? "page" : "false"}">${name}</a>`;
  const tabs = [
    tab("Inbox", link("/", { project })),
    tab("Tasks", link("/tasks", { project })),
    tab("Queue", link("/queue", { project }), "Landing queue"),
    tab("Fleet", "/fleet"),
  ];
  return (
    token &&
    html`<nav aria-label="Pages">${tabs}</nav>
      <span class="who dim"
        >${token.name && `${token.name}, `}${token.role}${token.projectId && ` of ${token.projectId}`}</span
      >
      ${token.kind === "session" && html`<form id="sign-out" data-post="/sign-out"><button class="quiet">Sign out</button></form>`}`
  );
}

export function page(context: PageContext, content: Html): Html {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${context.title} · gatefleet</title>
        <link rel="icon" href="${ICON}" />
        ${ASSETS}
      </head>
      <body>
        <div id="page">
          <header>
            <a class="brand" href="/" aria-label="gatefleet"
              ><svg viewBox="0 0 16 16" aria-hidden="true"><path d="${GATE}" /></svg><span>gatefleet</span></a
            >
            ${navigation(context)}
          </header>
          <main>${context.isStalled && NO_WORKER}${content}</main>
        </div>
        <div id="notices">
          <p id="offline" role="status"></p>
          <p id="notice" role="alert"></p>
        </div>
        <template id="draft">
          <div class="card draft" role="alert">
            <p>This was not sent, because what you wrote it for has moved on. <b></b>:</p>
            <pre></pre>
            <button>Dismiss</button>
          </div>
        </template>
      </body>
    </html>`;
}

const SIGN_IN = html`<div id="sign-in" class="card narrow">
  <h1>Sign in</h1>
  <p>Run <code>gatefleet token link</code> and open the link that it prints, or paste a token.</p>
  <form data-post="${SIGN_IN_PATH}">
    <label>Token <input name="token" type="password" autocomplete="off" required /></label>
    <button class="primary">Sign in</button>
  </form>
</div>`;

/** A browser that asked for a page gets one, whatever went wrong. */
export function renderErrorPage(
  { code, status, message, headers }: HttpError,
  c: HttpContext,
): Promise<Response> | undefined {
  if (
    c.req.method !== "GET" ||
    c.req.path.startsWith("/v1/") ||
    !c.req.header("accept")?.includes("text/html")
  )
    return undefined;
  if (code === "unauthenticated") return htmlResponse(page({ title: "Sign in" }, SIGN_IN), status, headers);
  const content = html`<div id="problem" class="card narrow">
    <h1>This page cannot be shown</h1>
    <p>${message}</p>
    <p><a href="/">Back to the inbox</a></p>
  </div>`;
  return htmlResponse(page({ title: `Error ${status}` }, content), status, headers);
}
