import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { findProgram, probeSandbox } from "../../src/process/probe.ts";
import { has, hasSandbox } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";
import { SANDBOX_MODES, makeProject, sh, uniqueSleep } from "../support/workspaces.ts";

afterEach(() => vi.unstubAllEnvs());

const open = async (sandbox, request) =>
  (await makeProject(undefined, { sandbox }).gate("main", request)).open();

/** Makes a folder with these files the worker's home directory. */
function useHome(files) {
  const { path } = makeRepository(files);
  vi.stubEnv("HOME", path);
  return path;
}

describe.each(SANDBOX_MODES)("a command with sandbox %s", (sandbox) => {
  it("reports its ending and its output in order", async () => {
    const workspace = await open(sandbox);
    const line = "cat /dev/stdin; echo two > /dev/stderr; echo three > /dev/stdout; exit 7";
    expect(await sh(workspace, line, { stdin: "one\n" })).toMatchObject({
      ending: { kind: "exited", code: 7 },
      output: "one\ntwo\nthree\n",
    });
    const both = "printf report; echo noise >&2";
    expect(await sh(workspace, both, { maxStdoutBytes: 6 })).toMatchObject({
      stdout: "report",
      output: "report\nnoise\n",
    });
    expect((await sh(workspace, both, { maxStdoutBytes: 5 })).stdout).toBeNull();
  });

  it("gets only the variables that the policy names, and none for a fork", async () => {
    vi.stubEnv("DATABASE_URL", "postgres://worker-secret");
    vi.stubEnv("GRANTED", "granted-value");
    vi.stubEnv("HTTPS_PROXY", "http://user:worker-secret@proxy.invalid");
    vi.stubEnv("PIP_INDEX_URL", "https://mirror.invalid/simple");
    const grants = { env: ["GRANTED", "NOT_SET"], network: true };
    const { output } = await sh(await open(sandbox), "env", grants);
    expect(output).toContain("GRANTED=granted-value");
    expect(output).toContain("mirror.invalid");
    expect(output).not.toMatch(/worker-secret|NOT_SET/);
    expect((await sh(await open(sandbox, { passVariables: false }), "env", grants)).output).not.toContain(
      "GRANTED",
    );
  });

  describe.runIf(process.platform === "linux")("leaves no process", () => {
    const forking = (sleep) =>
      `trap '' TERM; ${sleep} & setsid ${sleep} & (setsid ${sleep} >/dev/null 2>&1 &)`;

    it("after a time-out", async () => {
      const { sleep, count } = uniqueSleep();
      const running = sh(await open(sandbox), `${forking(sleep)}; echo hung; wait`, { timeoutSeconds: 3 });
      await expect.poll(count).toBe(3);
      expect(await running).toMatchObject({ ending: { kind: "timed-out" }, output: "hung\n" });
      await expect.poll(count).toBe(0);
    });

    it("after an abort", async () => {
      const { sleep, count } = uniqueSleep();
      const stop = new AbortController();
      const running = sh(await open(sandbox), `${forking(sleep)}; wait`, { signal: stop.signal });
      await expect.poll(count).toBe(3);
      stop.abort(new Error("superseded"));
      await expect(running).rejects.toThrow("superseded");
      await expect.poll(count).toBe(0);
    });

    it("after its own exit", async () => {
      const { sleep, count } = uniqueSleep();
      const workspace = await open(sandbox);
      const running = sh(workspace, `${forking(sleep)}; while [ -e README.md ]; do sleep 0.02; done`);
      await expect.poll(count).toBe(3);
      await workspace.remove("README.md");
      expect((await running).ending).toEqual({ kind: "exited", code: 0 });
      await expect.poll(count).toBe(0);
    });
  });

  it("has huge and binary output made into bounded text", async () => {
    const workspace = await open(sandbox);
    const huge = await sh(workspace, "echo first; yes a-whole-line | head -n 20000000; echo last");
    expect(huge.output.length).toBeLessThan(300_000);
    expect([...new Set(huge.output.split("\n"))]).toEqual([
      "first",
      "a-whole-line",
      expect.stringContaining("left out"),
      "last",
      "",
    ]);
    const binary = await sh(
      workspace,
      "head -c 5000000 /dev/urandom; printf '\\n\\n\\033[31mred\\033[0m\\r\\n'",
    );
    expect(binary.output).not.toMatch(/[^\P{Cc}\n\t]/u);
    expect(binary.output).toMatch(/\nred\n$/);
  });

  it("finds a mount from the home directory in its own", async () => {
    const home = useHome({ ".m2/settings.xml": "granted" });
    const mounts = ["~/.m2", "~/.m2/settings.xml"];
    expect((await sh(await open(sandbox), "cat ~/.m2/settings.xml", { mounts })).output).toBe("granted");
    expect(existsSync(join(home, ".m2/settings.xml"))).toBe(true);
  });
});

describe.runIf(hasSandbox)("the sandbox", () => {
  it("shows toolchains under the home directory, and no credentials", async () => {
    const home = useHome({
      ".nvm/versions/node/v1/bin/tool-a": '#!/bin/sh\ncat "$(dirname "$0")/../lib/data"',
      ".nvm/versions/node/v1/lib/data": "a",
      ".nvm/versions/node/v1/etc/npmrc": "hidden-value",
      ".cargo/bin/tool-b": "#!/bin/sh\nprintf b",
      ".cargo/credentials.toml": "hidden-value",
      ".cargo/config.toml":
        '[registries.corp]\nindex = "sparse+https://mirror.invalid/"\ntoken = "hidden-value"\n',
      ".local/share/pipx/venvs/c/bin/tool-c": "#!/bin/sh\nprintf c",
      ".local/share/keyrings/login": "hidden-value",
      ".local/bin/.keep": "",
      ".npmrc":
        "\uFEFFregistry=https://mirror.invalid/\r//mirror.invalid/:_authToken=hidden-value\r\n@a:registry=https://u:hidden-value@a.invalid\r\n",
      ".ssh/id_ed25519": "hidden-value",
    });
    symlinkSync(join(home, ".local/share/pipx/venvs/c/bin/tool-c"), join(home, ".local/bin/tool-c"));
    const folders = [".nvm/versions/node/v1/bin", ".cargo/bin", ".local/bin", ""].map((folder) =>
      join(home, folder),
    );
    vi.stubEnv("PATH", [...folders, process.env.PATH].join(":"));
    vi.stubEnv("CARGO_HOME", join(home, ".cargo"));
    const workspace = await open("bwrap");

    expect((await sh(workspace, "tool-a; tool-b; tool-c")).output).toBe("abc");
    expect((await sh(workspace, `grep -rl hidden-value ${home} ~; ls /etc/shadow 2>/dev/null`)).output).toBe(
      "",
    );
    expect((await sh(workspace, "grep -c mirror.invalid ~/.npmrc ~/.cargo/config.toml")).output).toMatch(
      /:1\n.*:1\n/,
    );
    expect(await findProgram("tool-b")).toBe(join(home, ".cargo/bin/tool-b"));
    expect(await findProgram("no-such-tool")).toBeNull();
  });

  it("hides gatefleet's data, other checkouts and other processes, even inside a mount", async () => {
    const parent = temporaryFolder();
    const { gate, repository } = makeProject(undefined, { home: join(parent, "home") });
    const [own, other] = [await (await gate()).open(), await (await gate()).open()];
    const paths = [
      other.path,
      join(own.path, "../index"),
      join(repository.gitDir, "config"),
      `/proc/${process.pid}`,
    ];
    const line = `ls -d ${paths.join(" ")} 2>/dev/null; touch ${repository.gitDir}/objects/x /usr/x 2>&1 | grep -c Read-only`;
    expect((await sh(own, line)).output).toBe("2\n");
    expect((await sh(own, line, { mounts: [`${parent}:rw`] })).output).toBe("2\n");
  });

  it("reaches neither a port nor a socket of the worker's, until it is granted", async () => {
    const folder = temporaryFolder();
    const [byPort, bySocket] = [
      createServer((client) => client.end()),
      createServer((client) => client.end()),
    ];
    await once(byPort.listen(0, "127.0.0.1"), "listening");
    await once(bySocket.listen(join(folder, ".s.PGSQL.5432")), "listening");
    onTestFinished(() => [byPort, bySocket].forEach((server) => server.close()));
    const workspace = await open("bwrap");
    const connect = async (target, grants) => {
      const script = `net.connect(${target}, () => console.log("reached")).on("error", (error) => console.log(error.code))`;
      return (await sh(workspace, `node -e '${script}'`, grants)).output.trim();
    };
    const [port, socket] = [`${byPort.address().port}, "127.0.0.1"`, JSON.stringify(bySocket.address())];

    expect(await connect(port)).toBe("ECONNREFUSED");
    expect(await connect(socket, { network: true })).toBe("ENOENT");
    expect(await connect(port, { network: true })).toBe("reached");
    expect(await connect(socket, { mounts: [folder] })).toBe("reached");
  });

  it("mounts read-only unless told, and names a mount that is wrong", async () => {
    const folder = temporaryFolder();
    const workspace = await open("bwrap");
    const refused = await sh(workspace, `echo x > ${folder}/file`, { mounts: [folder] });
    expect(refused).toMatchObject({
      output: expect.stringContaining("Read-only"),
      withheld: expect.stringContaining("`:rw`"),
    });
    await sh(workspace, `echo x > ${folder}/file`, { mounts: [`${folder}:rw`] });
    expect(readFileSync(join(folder, "file"), "utf8")).toBe("x\n");
    await expect(sh(workspace, "true", { mounts: [`${folder}/nothing`] })).rejects.toThrow("does not exist");
  });

  it("is a fault, not a failed command, when it cannot start, and the probe says what to do", async () => {
    expect(await probeSandbox()).toBeNull();
    const workspace = await open("bwrap");
    const { path } = makeRepository({
      bwrap: "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1",
    });
    vi.stubEnv("PATH", `${path}:${process.env.PATH}`);
    await expect(sh(workspace, "true")).rejects.toMatchObject({ name: "Fault" });
    expect(await probeSandbox()).toContain(
      "(No permissions to create new namespace): allow unprivileged user namespaces. On Ubuntu 24.04 or later, run " +
        "`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0` on the host",
    );
    vi.stubEnv("PATH", temporaryFolder());
    expect(await probeSandbox()).toContain("apt install bubblewrap");
  });

  const projects = {
    npm: {
      files: {
        "package.json": '{ "scripts": { "test": "node test.js" }, "dependencies": { "sum": "file:sum" } }',
        "sum/package.json": '{ "name": "sum", "version": "1.0.0" }',
        "sum/index.js": "module.exports = (a, b) => a + b;",
        "test.js": 'console.log(require("sum")(0, 1), "passed")',
      },
      setup: "npm install --offline --no-audit",
      test: "npm test",
    },
    pytest: {
      files: { "test_a.py": "def test_a(tmp_path):\n    assert tmp_path.exists()\n" },
      test: "pytest",
    },
    cargo: {
      files: {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n",
      },
      setup: "cargo fetch",
      test: "cargo test --lib",
    },
  };
  for (const [tool, { files, setup, test }] of Object.entries(projects)) {
    it.runIf(has(tool))(`runs the tests of a project that uses ${tool}`, async () => {
      expect(await makeProject(files).check("main", test, { setup: setup && { run: setup } })).toContain(
        "1 passed",
      );
    });
  }
});
