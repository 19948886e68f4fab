import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { freePort } from "../support/pgbouncer.ts";
import { startPostgres } from "../support/postgres-server.ts";
import { has } from "../support/programs.ts";
import { makeRepository } from "../support/repository.ts";
import { temporaryFolder } from "../support/temporary.ts";

/**
 * Follows the Dockerfile's instructions in folders, for want of a container engine. This machine stands in for the
 * base image and its apt packages, and the absolute paths that the instructions name are moved under the stage's folder.
 */
function replay(context, folder) {
  const lines = readFileSync("Dockerfile", "utf8")
    .replace(/^#.*\n/gm, "")
    .replaceAll("\\\n", "")
    .split("\n");
  const stages = [];
  for (const [, word, rest] of lines.flatMap((line) => [/^([A-Z]+) +(.*)/.exec(line)].filter(Boolean))) {
    if (word === "FROM") stages.push({ root: join(folder, `stage-${stages.length}`), env: {} });
    const stage = stages.at(-1);
    const moved = (text, { root } = stage) =>
      text.replace(/(?<=^|[ =])\/(?=src|opt|usr\/local|var\/lib)/g, `${root}/`);
    if (word === "FROM") mkdirSync(moved("/usr/local/bin"), { recursive: true });
    else if (word === "WORKDIR") mkdirSync((stage.cwd = moved(rest)), { recursive: true });
    else if (word === "ENV")
      Object.assign(
        stage.env,
        Object.fromEntries(
          moved(rest)
            .split(" ")
            .map((pair) => pair.split("=")),
        ),
      );
    else if (word === "RUN" && !rest.startsWith("apt-get"))
      execFileSync("sh", ["-c", moved(rest)], { cwd: stage.cwd, stdio: "pipe" });
    else if (word === "COPY") {
      const [target, ...sources] = rest.replace("--from=build ", "").split(" ").reverse();
      for (const source of sources) {
        const to = join(stage.cwd, target, target.endsWith("/") ? source.split("/").at(-1) : "");
        cpSync(resolve(context, moved(source, stages[0])), to, { recursive: true, verbatimSymlinks: true });
      }
    } else stage[word] = rest.includes("[") ? JSON.parse(rest.slice(rest.indexOf("["))) : rest;
  }
  return stages.at(-1);
}

it.runIf(has("tini") && has("setpriv") && process.getuid() === 0)(
  "starts the image's command with no root and no capability, and gates a change",
  async () => {
    const [clone, context, folder, server] = [
      temporaryFolder(),
      temporaryFolder(),
      temporaryFolder(),
      await startPostgres(),
    ];
    onTestFinished(() => server.remove());
    execFileSync("git", ["clone", "--quiet", resolve("."), clone]);
    for (const [, path] of readFileSync(".dockerignore", "utf8").matchAll(/^!(.+)/gm))
      cpSync(join(clone, path), join(context, path), { recursive: true });
    chmodSync(folder, 0o755);
    const image = replay(context, folder);

    const [uid, gid] = image.USER.split(":");
    expect(Number(uid)).toBeGreaterThan(0);
    const port = String(await freePort());
    const PATH = `${image.root}/usr/local/bin:${dirname(process.execPath)}:/usr/bin:/bin`;
    const env = {
      ...image.env,
      PATH,
      HOME: "/nonexistent",
      DATABASE_URL: server.url,
      GATEFLEET_HOST: "127.0.0.1",
      GATEFLEET_PORT: port,
      GATEFLEET_WORKER_PORT: port,
    };
    const confined = (command) => [
      "setpriv",
      [
        `--reuid=${uid}`,
        `--regid=${gid}`,
        "--clear-groups",
        "--bounding-set=-all",
        "--no-new-privs",
        ...command,
      ],
      { env, cwd: image.cwd, encoding: "utf8" },
    ];
    const gatefleet = (...args) => spawnSync(...confined([...image.ENTRYPOINT, ...args]));
    const health = () => spawnSync(...confined(image.HEALTHCHECK)).status;

    expect(health()).toBe(1);
    const worker = spawn(...confined([...image.ENTRYPOINT, ...image.CMD]));
    onTestFinished(() => void worker.kill());
    await expect.poll(health).toBe(0);

    const repository = makeRepository();
    repository.commitOn("work", { "a.txt": "a\n" });
    chmodSync(repository.path, 0o755);
    const policy = join(folder, "policy.yaml");
    writeFileSync(
      policy,
      `qa: [{ name: tests, type: command, run: "node -v && ! cat ${policy}" }]\nsecops: [{ name: secrets, type: secrets }]\n`,
    );
    expect(gatefleet("project", "set", "shop", "--repo", repository.path, "--config", policy)).toMatchObject({
      status: 0,
    });
    expect(gatefleet("submit", "shop", "42", "--head", "work")).toMatchObject({ status: 0 });
    expect(gatefleet("wait", "shop", "42", "--timeout", "60")).toMatchObject({ status: 0 });
    worker.kill("SIGTERM");
    expect(await once(worker, "exit")).toEqual([0, null]);
  },
);

it.runIf(has("docker-compose"))(
  "has a compose file that Compose accepts, and that asks for a password",
  () => {
    const config = (env) =>
      spawnSync("docker-compose", ["--env-file=/dev/null", "config", "--format=json"], {
        env: { PATH: process.env.PATH, ...env },
        encoding: "utf8",
      });
    expect(config({}).stderr).toContain("POSTGRES_PASSWORD");
    const { worker, serve } = JSON.parse(config({ POSTGRES_PASSWORD: "x" }).stdout).services;
    expect([worker.ports, worker.privileged, worker.cap_drop, serve.ports[0].host_ip]).toEqual([
      undefined,
      undefined,
      ["ALL"],
      "127.0.0.1",
    ]);
  },
);
