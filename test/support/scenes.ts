import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { approve, byTurn, runCommand, startFakeModel } from "./fake-model.ts";
import { pass } from "./fleet.ts";
import { makeRepository } from "./repository.ts";

/** One `external` check at each gate, so that tests move a task by posting results. */
export const EXTERNAL_POLICY = {
  qa: [{ name: "ci", type: "external" }],
  secops: [{ name: "audit", type: "external" }],
};

/** A new project with a task whose reviewer waits for approval of `command`. It needs a worker with the check "scan". */
export async function awaitApproval(fleet, key, command = "echo hello") {
  const model = await startFakeModel(byTurn(runCommand(command), approve()));
  const repository = makeRepository();
  repository.commitOn("work", { "sum.js": "export const sum = (a, b) => a + b;\n" });
  const qa = [{ name: "review", type: "review", model: model.settings("anthropic") }];
  await fleet.setProject({
    id: key.projectId,
    repo: repository.path,
    policy: { qa, secops: [{ name: "scan", type: "custom" }] },
  });
  await fleet.submit({ ...key, head: "work" });
  await expect.poll(async () => (await fleet.status(key)).approval).not.toBeNull();
  return { ...(await fleet.status(key)).approval, repository, model };
}

/** A new project with a notification that gave up. It needs a worker, and `deliveryGiveUpSeconds` near zero. */
export async function failDelivery(fleet, key) {
  const receiver = { status: 503, accepted: [] };
  const server = createServer((request, response) => {
    if (receiver.status === 200) receiver.accepted.push(request.headers["webhook-id"]);
    request.resume().on("end", () => response.writeHead(receiver.status).end());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  process.env.SCENE_HOOK_SECRET = `whsec_${Buffer.alloc(24, 7).toString("base64")}`;
  const notify = [
    { url: `http://127.0.0.1:${server.address().port}/hook-path`, secretEnv: "SCENE_HOOK_SECRET" },
  ];
  await fleet.setProject({ id: key.projectId, policy: { ...EXTERNAL_POLICY, notify } });
  await fleet.submit({ ...key, head: "v1" });
  const list = () => fleet.deliveries({ projectId: key.projectId });
  await expect.poll(list).toMatchObject([{ state: "failed" }]);
  return Object.assign(receiver, { id: (await list())[0].id });
}

export const SCENE_SETTINGS = { deliveryGiveUpSeconds: 0.001 };
export const SCENE_WORKER = { concurrency: 4, checks: { scan: pass } };
