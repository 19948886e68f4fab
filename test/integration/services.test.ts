import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { findBinaries } from "../../db/embedded/binaries.ts";
import { writeFiles } from "../../src/process/home.ts";
import { has, hasSandbox } from "../support/programs.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { makeProject, sh } from "../support/workspaces.ts";

afterEach(() => vi.unstubAllEnvs());

describe.runIf(hasSandbox)("in the sandbox", () => {
  it.runIf(has("redis-server"))(
    "the manual's recipe starts Postgres and Redis, in two checks at once",
    async () => {
      const [, recipe] = /### Services\n[^]*?```sh\n([^]*?)```/.exec(readFileSync("docs/sandbox.md", "utf8"));
      vi.stubEnv("PATH", `${findBinaries()}:${process.env.PATH}`);
      const test = 'psql -Atc "select 6 * 7" $DATABASE_URL && redis-cli -u $REDIS_URL incr runs';
      const { gate } = makeProject({ "package.json": JSON.stringify({ scripts: { test } }) });
      const workspaces = await gate();
      const results = await Promise.all([1, 2].map(async () => sh(await workspaces.open(), recipe)));
      const passed = { ending: { code: 0 }, output: expect.stringMatching(/\n42\n1\n$/) };
      expect(results).toMatchObject([passed, passed]);
    },
  );

  it("a command is not root, and its user's home is its HOME", async () => {
    const { check } = makeProject({ a: "" });
    expect(await check("main", 'test $(id -u) != 0 && getent passwd "$USER" | cut -d: -f6')).toBe(
      "/gatefleet/home\n",
    );
  });

  it("setup can read a package index in a local folder, and nothing beside it", async () => {
    const [folder, settings] = [temporaryFolder(), temporaryFolder()];
    const files = ["simple/six/index.html", "packages/six.whl", "wheels/a.whl", "private/key"];
    writeFiles(
      folder,
      files.map((name) => [name, `${name}\n`]),
    );
    writeFileSync(join(settings, "pip.conf"), `[global]\nfind-links = ${folder}/wheels\n`);
    vi.stubEnv("PIP_CONFIG_FILE", join(settings, "pip.conf"));
    vi.stubEnv("PIP_INDEX_URL", `file://${folder}/simple`);
    const setup = {
      run: `cat ${files.map((name) => join(folder, name)).join(" ")} > seen 2>/dev/null; echo $PIP_INDEX_URL >> seen`,
    };
    const seen = await makeProject({ a: "" }).check("main", "cat seen", { setup });
    expect(seen.split("\n")).toEqual([...files.slice(0, 3), `file://${folder}/simple`, ""]);
  });
});
