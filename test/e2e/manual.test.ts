import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { readConfig } from "../../src/config.ts";
import { parsePolicy } from "../../src/core/policy/validate.ts";
import { bin, environment, gatefleet, library, startProcess, startWorker } from "../support/cli.ts";
import { makeDatabase } from "../support/database.ts";
import { has } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { startServer } from "../support/server.ts";
import { temporaryFolder } from "../support/temporary.ts";

const PAGES = [
  "README.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const read = (page) => readFileSync(page, "utf8");
const blocksOf = (page, language) =>
  [...read(page).matchAll(new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, "gm"))].map(([, text]) => text);

it("has only valid policies", () => {
  const gates = { qa: [{ name: "a", type: "guard" }], secops: [{ name: "b", type: "guard" }] };
  const examples = PAGES.flatMap((page) => blocksOf(page, "yaml"));
  expect(examples.length).toBeGreaterThan(10);
  for (const example of examples)
    expect(() => parsePolicy({ ...gates, ...parse(example) }), example).not.toThrow();
});

it("has only links that lead somewhere", () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-");
  const leads = (page, [, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return (
      existsSync(target) &&
      (!anchor ||
        [...read(target).matchAll(/^#+ (.+)/gm)].some(([, heading]) => anchorOf(heading) === anchor))
    );
  };
  const links = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map((link) => ({ page, link })),
  );
  expect(
    links.filter(({ page, link }) => !leads(page, link)).map(({ page, link }) => `${page}: ${link[0]}`),
  ).toEqual([]);
});

it("names every setting and every command", async () => {
  const settings = [...read("src/config.ts").matchAll(/^ {2}([A-Z_]+): /gm)].map(([, name]) => name);
  const commands = [...(await gatefleet(["--help"])).stdout.matchAll(/^ {2}(?!help)([a-z]+) /gm)].map(
    ([, name]) => name,
  );
  expect([settings.length, commands.length > 20]).toEqual([Object.keys(readConfig({})).length, true]);
  expect(settings.filter((name) => !read("docs/operating.md").includes(`\`${name}\``))).toEqual([]);
  expect(commands.filter((name) => !read("docs/cli.md").includes(`\`${name}`))).toEqual([]);
});

it("runs the library's first example", async () => {
  const [example] = blocksOf("docs/library.md", "ts");
  const program = example.replace('"gatefleet"', JSON.stringify(library()));
  const env = { GATEFLEET_HOME: temporaryFolder() };
  expect(await startProcess(["--input-type=module", "--eval", program], { env }).ended).toMatchObject({
    code: 0,
    stdout: "awaiting_user\n",
    stderr: "",
  });
});

it.runIf(has("jq") && has("curl"))(
  "runs the shell examples for the command line, an agent and HTTP",
  async () => {
    const policy =
      "qa: [{ name: tests, type: command, run: 'grep good state || ! echo Not good' }]\nsecops: [{ name: s, type: secrets }]\n";
    const [repository, programs] = [makeRepository({ "gatefleet.yaml": policy }), temporaryFolder()];
    repository.git("switch", "--quiet", "--create", "my-branch");
    repository.commit({ state: "bad\n" });
    symlinkSync(bin(), join(programs, "gatefleet"));
    const agent =
      "#!/bin/sh\ngrep -q 'Not good' && echo good > state && git -c user.name=a -c user.email=a@example.com commit -qm Fix state\n";
    writeFileSync(join(programs, "my-agent"), agent, { mode: 0o755 });
    const env = {
      DATABASE_URL: (await makeDatabase()).url,
      GATEFLEET_HOME: temporaryFolder(),
      PATH: `${programs}:${process.env.PATH}`,
    };
    const options = { cwd: repository.path, env: environment(env), encoding: "utf8" };

    expect(spawnSync("sh", ["-c", `${blocksOf("docs/cli.md", "sh")[0]}wait`], options).stdout).toMatch(
      /awaiting_correction[^]*== Round 1, QA: tests/,
    );
    await startWorker(env);
    execFileSync("sh", ["-c", blocksOf("docs/agents.md", "sh")[0]], { ...options, stdio: "pipe" });
    expect(JSON.parse(read(join(repository.path, "task.json")))).toMatchObject({
      status: "awaiting_user",
      round: 2,
    });

    const { port } = await startServer(env);
    const curl = (page) =>
      execFileSync("sh", ["-ec", blocksOf(page, "sh")[0].replaceAll("4870", port)], {
        ...options,
        stdio: "pipe",
      });
    expect(curl("docs/http.md").match(/"status":"awaiting_user"/g)).toHaveLength(2);
    expect(curl("docs/monitoring.md")).toContain("gatefleet_workers 1");
  },
);
