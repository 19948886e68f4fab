import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { environment, startProcess } from "../support/cli.ts";
import { temporaryFolder } from "../support/temporary.ts";

const PROGRAM = `import { connect, type CustomCheck, GatefleetError, type Task } from "gatefleet";

const check: CustomCheck = async ({ head }) => ({ outcome: head === "v1" ? "passed" : "failed", findings: [] });
const fleet = await connect();
await fleet.setProject({ id: "shop", policy: { qa: [{ name: "lint", type: "custom" }], secops: [{ name: "lint", type: "custom" }] } });
await fleet.startWorker({ checks: { lint: check } });
await fleet.submit({ projectId: "shop", taskId: "42", head: "v1" });
const task: Task = await fleet.wait({ projectId: "shop", taskId: "42" });
// @ts-expect-error A submission needs a head.
const refusal = await fleet.submit({ projectId: "shop", taskId: "42" }).catch((error: unknown) => error);
console.log(task.status, refusal instanceof GatefleetError && refusal.code);
await fleet.close();
`;

const shell = (cwd, line, env) =>
  execFileSync("sh", ["-c", line], { cwd, env: environment(env), encoding: "utf8", stdio: "pipe" });

function packed(clone) {
  shell(clone, "npm ci && npm pack");
  return join(
    clone,
    readdirSync(clone).find((name) => name.endsWith(".tgz")),
  );
}

it.each([
  ["a packed tarball", packed],
  ["a git URL", (clone) => `git+file://${clone}`],
])("installs from %s, with a working bin, typed library, migrations and dashboard", async (_, source) => {
  const [clone, project, home] = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
  execFileSync("git", ["clone", "--quiet", resolve("."), clone]);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  writeFileSync(join(project, "engine.ts"), PROGRAM);
  shell(project, `npm install "${source(clone)}" typescript@5 @types/node@20`);

  const env = { GATEFLEET_HOME: home };
  shell(project, "npx tsc --strict --skipLibCheck --module nodenext --target es2022 --types node engine.ts");
  expect(shell(project, "node engine.js", env)).toBe("awaiting_user invalid\n");
  expect(shell(project, "npx gatefleet status", env)).toMatch(/shop +42 +awaiting_user/);
  expect(shell(project, "npx gatefleet demo")).toContain("shop/receipts: merged");

  const token = shell(project, "npx gatefleet token create --role viewer", env).trim();
  const server = startProcess([join(project, "node_modules/.bin/gatefleet"), "up", "--port", "0"], { env });
  await server.printed("server ready");
  const origin = `http://127.0.0.1:${server.lines().find(({ msg }) => msg === "server ready").port}`;
  const page = await (await fetch(origin, { headers: { authorization: `Bearer ${token}` } })).text();
  expect(page).toContain("shop");
  for (const asset of ["live.js", "page.css"])
    expect(page).toContain(readFileSync(`src/http/dashboard/${asset}`, "utf8"));
  server.child.kill("SIGTERM");
  expect((await server.ended).code).toBe(0);
});
