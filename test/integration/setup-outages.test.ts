import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { looksLikeOutage } from "../../src/workspace/outage.ts";
import { SetupFailure } from "../../src/workspace/types.ts";
import { has } from "../support/programs.ts";
import { makeProject } from "../support/workspaces.ts";

async function serveStatus(status) {
  const server = createServer((_, response) => response.writeHead(status).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const INSTALLERS = [
  {
    program: "npm",
    file: "package.json",
    before: "{}",
    after: '{ "dependencies": { "dep": "1" } }',
    run: (url) => `npm install --no-audit --fetch-retries 0 --noproxy 127.0.0.1 --registry ${url}`,
  },
  {
    program: "pip",
    file: "requirements.txt",
    before: "",
    after: "dep",
    run: (url) =>
      `[ ! -s requirements.txt ] || no_proxy=127.0.0.1 PIP_CONFIG_FILE=/dev/null PIP_EXTRA_INDEX_URL= \
       pip install --disable-pip-version-check --retries 0 --target deps --index-url ${url} -r requirements.txt`,
  },
];

const outcomeOf = async (workspaces) => (await workspaces).open().catch((error) => error);
const transient = (text) => ({
  details: { transient: true, origin: "infra", reason: expect.stringContaining(text) },
});

describe.each(INSTALLERS.filter(({ program }) => has(program)))(
  "$program",
  ({ file, before, after, run }) => {
    async function install(status, onBase) {
      const { source, gate } = makeProject({ [file]: onBase });
      source.commitOn("feature", { [file]: after, "a.js": "" });
      return outcomeOf(gate("feature", { setup: { run: run(await serveStatus(status)) } }));
    }

    it("is tried again when the registry fails on a dependency that the change adds", async () => {
      expect(await install(503, before)).toMatchObject(transient("503"));
    });

    it("is tried again when the registry fails on the base's dependencies", async () => {
      expect(await install(502, after)).toMatchObject(transient("502"));
    });

    it("rejects a change that adds a dependency which does not exist", async () => {
      expect(await install(404, before)).toBeInstanceOf(SetupFailure);
    });
  },
);

describe("a setup that is killed from outside", () => {
  it.each(["open", "open for an agent"])("is tried again: %s", async (how) => {
    const { source, gate } = makeProject({ "install.sh": "true" });
    source.commitOn("feature", { "install.sh": "kill -KILL $$" });
    const workspaces = await gate("feature", { setup: { run: "sh install.sh" } });
    await expect(workspaces.open({ evenIfSetupFails: how !== "open" })).rejects.toMatchObject(
      transient("SIGKILL"),
    );
  });
});

it("tries a setup again that ran over its disk quota", async () => {
  const { source, gate } = makeProject({ "install.sh": "true" });
  source.commitOn("feature", { "install.sh": "echo 'cp: error writing: Disk quota exceeded'; exit 1" });
  expect(await outcomeOf(gate("feature", { setup: { run: "sh install.sh" } }))).toMatchObject(
    transient("quota"),
  );
});

it.each([
  "npm error network request to http://registry.test/dep failed, reason: socket hang up",
  "ERROR: HTTP error 502 while getting http://registry.test/dep.whl",
  "  failed to get successful HTTP response from `http://registry.test/config.json` (127.0.0.1), got 503",
  "  [52] Server returned nothing (no headers, no data) (Empty reply from server)",
  "go: example.com/dep@v1.0.0: reading http://registry.test/example.com/dep/@v/v1.0.0.mod: 500 Internal Server Error",
  'go: example.com/dep@v1.0.0: Get "http://registry.test/example.com/dep/@v/v1.0.0.mod": EOF',
  "[FATAL] Could not transfer artifact d:dep:pom:1 from/to f (http://registry.test): transfer failed for http://registry.test/dep-1.pom, status: 429 and 'parent.relativePath' points at wrong local POM",
  "[FATAL] Could not transfer artifact d:dep:pom:1 from/to f (http://registry.test): transfer failed for http://registry.test/dep-1.pom and 'parent.relativePath' points at wrong local POM",
  "fatal: unable to access 'http://forge.test/lib.git/': The requested URL returned error: 503",
])("takes for an outage: %s", (output) => {
  expect(looksLikeOutage(output)).toBe(true);
});

it.each([
  "error: no matching package named `dep` found",
  "warning: spurious network error (1 try remaining): got 503\nerror: no matching package named `dep` found",
  "  failed to get successful HTTP response from `http://registry.test/dep` (127.0.0.1), got 403",
  "go: example.com/dep@v1.0.0: reading http://registry.test/example.com/dep/@v/v1.0.0.mod: 404 Not Found",
  "[FATAL] Could not find artifact d:dep:pom:1 in f (http://registry.test)",
  "[ERROR] Failed to execute goal on project a: Could not resolve dependencies for project d:a:jar:1: Could not find artifact d:dep:jar:1",
  "[FATAL] Could not transfer artifact d:dep:pom:1 from/to f (http://registry.test): authentication failed for http://registry.test/dep-1.pom, status: 401 Unauthorized",
  "npm error code ERESOLVE\nnpm error Could not resolve dependency:",
  "app.py:503:80: E501 line too long",
])("does not take for an outage: %s", (output) => {
  expect(looksLikeOutage(output)).toBe(false);
});
