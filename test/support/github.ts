import { spawnSync } from "node:child_process";
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { serve } from "@hono/node-server";
import { createEmulator } from "emulate";
import { onTestFinished } from "vitest";
import { freePort } from "./pgbouncer.ts";
import { serveRepository } from "./git-server.ts";
import { makeRepository } from "./repository.ts";

export const TOKENS = { author: "ghp_author_0123456789", bot: "ghp_gatekeeper_0123456789" };
export const WEBHOOK_SECRET = "a secret for webhooks";
/** The name in GitHub's example payloads. */
export const REPOSITORY = "Codertocat/Hello-World";

const SEED = {
  tokens: { [TOKENS.author]: { login: "author" }, [TOKENS.bot]: { login: "gatekeeper" } },
  github: {
    users: [{ login: "author" }, { login: "gatekeeper" }],
    orgs: [
      { login: "Codertocat", members: ["author", "gatekeeper"].map((login) => ({ login, role: "admin" })) },
    ],
    repos: [{ owner: "Codertocat", name: "Hello-World", private: true, auto_init: true }],
    apps: [
      {
        app_id: 7,
        slug: "gates",
        name: "Gates",
        permissions: { checks: "write", contents: "write", pull_requests: "write", metadata: "read" },
        installations: [{ installation_id: 70, account: "Codertocat" }],
      },
    ],
  },
};

export function signedByGithub(body, event = "pull_request", type = "application/json") {
  const signature = `sha256=${createHmac("sha256", WEBHOOK_SECRET).update(body).digest("hex")}`;
  const headers = { "content-type": type, "x-github-event": event, "x-hub-signature-256": signature };
  return { method: "POST", body, headers };
}

/**
 * A GitHub Enterprise Server with one private repository. The emulator answers the API and checks permissions.
 * This front adds what it lacks: git and its refs, real commits in pull requests, commit statuses, and ETags.
 * With `detectsMerges`, a pull request is merged once the base contains its head.
 * `intercept` may answer a request first. `requests` lists the API calls that came through.
 */
export async function startGithub() {
  const emulator = await createEmulator({ service: "github", port: await freePort(), seed: SEED });
  onTestFinished(() => emulator.close());
  const upstream = emulator.url.replace("localhost", "127.0.0.1");
  const source = makeRepository();
  const git = await serveRepository(source);
  const [statuses, runs, requests] = [[], [], []];
  const tips = new Map();
  const deletedForks = new Set();
  // The emulator takes an unknown token for its default user's.
  const issued = new Set(Object.values(TOKENS));

  const emulated = (path, authorization, init) =>
    fetch(`${upstream}/repos/${REPOSITORY}${path}`, { ...init, headers: { authorization } });

  /** Calls the emulator as the author of the pull requests. */
  async function api(method, path, body) {
    const response = await emulated(path, `Bearer ${TOKENS.author}`, { method, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  const remote = (...args) => spawnSync("git", args, { cwd: git.path, encoding: "utf8" });
  const isTakenIn = ({ state, head, base }) =>
    github.detectsMerges &&
    state === "open" &&
    remote("merge-base", "--is-ancestor", tips.get(head.ref), base.ref).status === 0;

  const withCommits = (pull) => ({
    ...pull,
    ...(isTakenIn(pull) && { state: "closed", merged_at: pull.updated_at }),
    head: {
      ...pull.head,
      sha: tips.get(pull.head.ref),
      ...(deletedForks.has(pull.number) && { repo: null }),
    },
  });
  const runsOf = (commit) =>
    Promise.all(
      runs.filter((run) => run.head_sha === commit).map(({ id }) => api("GET", `/check-runs/${String(id)}`)),
    );

  async function answerApi(request, path, search) {
    const authorization = request.headers.get("authorization");
    const asApp = /^\/app\b|\/installation$/.test(path);
    if (!asApp && !issued.has(authorization.slice("Bearer ".length)))
      return [401, { message: "Bad credentials" }];
    const body = request.method === "GET" ? undefined : await request.text();
    const [, posted, commit, kind] =
      /\/(?:statuses\/(\w+)|commits\/(\w+)\/(status|check-runs))$/.exec(path) ?? [];
    if (posted || commit) {
      const access = await emulated("", authorization);
      if (!access.ok) return [access.status, await access.json()];
      if (posted) return [201, statuses[statuses.push({ ...JSON.parse(body), commit: posted }) - 1]];
      const latest = new Map(
        statuses.filter((one) => one.commit === commit).map((one) => [one.context, one]),
      );
      if (kind === "status") return [200, { statuses: [...latest.values()] }];
      const named = (await runsOf(commit)).filter(
        ({ name }) => name === new URLSearchParams(search).get("check_name"),
      );
      return [200, { check_runs: named.map((run) => ({ ...run, app: { id: 7, slug: "gates" } })) }];
    }
    const [, prefix] = /\/git\/matching-refs\/(.+)/.exec(path) ?? [];
    if (prefix) {
      const refs = [...remote("show-ref").stdout.matchAll(/^(\w+) (.+)$/gm)];
      const matching = refs.filter(([, , ref]) => ref.startsWith(`refs/${prefix}`));
      return [200, matching.map(([, sha, ref]) => ({ ref, object: { sha } }))];
    }
    const response = await fetch(upstream + path + search, {
      method: request.method,
      body,
      headers: { authorization },
    });
    let json = await response.json();
    if (response.ok && /\/pulls(\/\d+)?$/.test(path))
      json = Array.isArray(json) ? json.map(withCommits) : withCommits(json);
    if (response.ok && path.endsWith("/access_tokens")) issued.add(json.token);
    if (response.ok && path.endsWith("/check-runs")) runs.push(json);
    return [response.status, json, response.headers.get("link")];
  }

  async function answerGit(request, path, search) {
    const token = atob(request.headers.get("authorization")?.slice("Basic ".length) ?? "").split(":")[1];
    if (!issued.has(token) || !(await emulated("", `Bearer ${token}`)).ok)
      return new Response(null, { status: 401 });
    const body = request.method === "GET" ? undefined : await request.arrayBuffer();
    const headers = [...request.headers].filter(([name]) =>
      /^(content-(type|encoding)|git-protocol)$/.test(name),
    );
    const response = await fetch(git.url + path.split(".git")[1] + search, {
      method: request.method,
      body,
      headers,
    });
    return new Response(await response.arrayBuffer(), {
      headers: { "content-type": response.headers.get("content-type") },
    });
  }

  async function answer(request) {
    const { pathname, search } = new URL(request.url);
    const intercepted = await github.intercept?.(request, pathname);
    if (intercepted) return intercepted;
    if (!pathname.startsWith("/api/v3/")) return answerGit(request, pathname, search);
    const path = pathname.slice("/api/v3".length);
    const [given, json, link] = await answerApi(request, path, search);
    const text = JSON.stringify(json);
    const etag = `"${createHash("sha256").update(text).digest("hex")}"`;
    const status = request.headers.get("if-none-match") === etag ? 304 : given;
    requests.push({ method: request.method, path, status });
    return new Response(status === 304 ? null : text, { status, headers: { etag, ...(link && { link }) } });
  }

  const server = serve({ fetch: answer, port: 0, hostname: "127.0.0.1", overrideGlobalObjects: false });
  await once(server, "listening");
  onTestFinished(() => new Promise((resolve) => server.close(resolve).closeAllConnections()));
  const url = `http://127.0.0.1:${server.address().port}`;

  /** Commits on a branch and pushes it. With a commit for `changes`, the branch is put there. */
  function push(branch, changes) {
    const head = typeof changes === "string" ? changes : source.commitOn(branch, changes);
    source.git("push", "--quiet", "--force", git.path, `${head}:refs/heads/${branch}`);
    tips.set(branch, head);
    return head;
  }

  /** Opens a pull request. A `fork` has been deleted since, so only the pull ref has its commit. */
  async function open(branch, changes, { base = "main", fork = false } = {}) {
    const head = push(branch, changes);
    const { number } = await api("POST", "/pulls", {
      title: `Work on ${branch}`,
      body: "Why.",
      head: branch,
      base,
    });
    if (fork) {
      source.git("push", "--quiet", git.path, `${head}:refs/pull/${number}/head`, `:refs/heads/${branch}`);
      deletedForks.add(number);
    }
    return { number, head, key: { projectId: "shop", taskId: `pr-${number}` } };
  }

  const github = {
    url,
    repo: `${url}/${REPOSITORY}.git`,
    privateKey: emulator.generatedSecrets.find(({ kind }) => kind === "github.app_private_key").value,
    intercept: undefined,
    detectsMerges: false,
    source,
    /** The bare repository. */
    path: git.path,
    remote: (...args) => remote(...args).stdout.trim(),
    requests,
    statuses,
    tips,
    api,
    push,
    open,
    runsOf,
    statusOf: (commit) => statuses.findLast((status) => status.commit === commit),
    comments: (number) => api("GET", `/issues/${number}/comments?per_page=100`),
  };
  return github;
}
