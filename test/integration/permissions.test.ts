import { randomUUID } from "node:crypto";
import { expect, it, vi } from "vitest";
import { ROLES } from "../../db/schema.ts";
import * as actions from "../../src/operations/actions.ts";
import { listDeliveries, redeliver } from "../../src/operations/deliveries.ts";
import { startMetrics } from "../../src/operations/metrics.ts";
import { countTasks, getActivity, getFleet, hasWorkers, listRescues } from "../../src/operations/overview.ts";
import { postResult } from "../../src/operations/post-result.ts";
import { setProject, showProject, showProjects } from "../../src/operations/projects.ts";
import { removeProject } from "../../src/operations/remove-project.ts";
import { submit } from "../../src/operations/submit.ts";
import { getEvents, getLogs, listTasks, showTask } from "../../src/operations/tasks.ts";
import { createToken, listTokens, revokeToken } from "../../src/operations/tokens.ts";
import { wait } from "../../src/operations/wait.ts";
import { KEY } from "../support/fleet.ts";
import { makeRepository } from "../support/repository.ts";
import {
  awaitApproval,
  EXTERNAL_POLICY,
  failDelivery,
  SCENE_SETTINGS,
  SCENE_WORKER,
} from "../support/scenes.ts";
import { openServer } from "../support/server.ts";

const ADMIN = ["admin"];
const callerOf = (role, projectId = null) => ({ name: "someone", role, projectId });
const inputOf = (projectId, fields) => ({ ...KEY, projectId, ...fields });
const scrape = (app, caller) => startMetrics(app)(caller);

// Written apart from the product's table, so that a widened permission fails here.
const BY_PROJECT = [
  [submit, ["admin", "agent"], { head: "v1" }],
  [postResult, ["admin", "reporter"], { name: "ci", head: "v1", outcome: "passed" }],
  [actions.retry, ADMIN],
  [actions.land, ADMIN, { head: "v1" }],
  [actions.accept, ADMIN, { head: "v1" }],
  [actions.reject, ADMIN, { head: "v1", reason: "No." }],
  [actions.override, ADMIN, { head: "v1", reason: "Why not." }],
  [actions.cancel, ADMIN],
  [listDeliveries, ADMIN],
  [wait, ROLES, { timeoutSeconds: 0 }],
  ...[
    showTask,
    listTasks,
    getEvents,
    getLogs,
    actions.listApprovals,
    actions.listActions,
    countTasks,
    listRescues,
    getActivity,
  ].map((operation) => [operation, ROLES]),
];
const WITHIN_SCOPE = [
  [actions.approve, ADMIN, { id: randomUUID() }],
  [actions.deny, ADMIN, { id: randomUUID() }],
  [redeliver, ADMIN, { id: randomUUID() }],
  [showProjects, ROLES],
  [hasWorkers, ROLES],
  [showProject, ROLES, { id: "shop" }],
];
const FLEET_WIDE = [
  [getFleet, ROLES],
  [scrape, ROLES],
  [actions.rescue, ADMIN],
  [setProject, ADMIN, { id: "shop", policy: EXTERNAL_POLICY }],
  [removeProject, ADMIN, { id: "nothing" }],
  [createToken, ADMIN, { role: "admin" }],
  [listTokens, ADMIN],
  [revokeToken, ADMIN, { id: "0123456789ab" }],
];

/** The refusal's message, or null if the caller was let in. */
const refusalOf = (calling) =>
  calling.then(
    () => null,
    (error) => {
      if (error.code === "forbidden") return error.message;
      expect(["conflict", "not_found", "timeout"], error.stack).toContain(error.code);
      return null;
    },
  );

it("holds each operation to its roles and to the caller's project", async () => {
  const { app, fleet } = await openServer();
  await fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
  await fleet.submit({ ...KEY, head: "v1" });
  for (const entry of [...BY_PROJECT, ...WITHIN_SCOPE, ...FLEET_WIDE]) {
    const [operation, roles, input] = entry;
    for (const role of ROLES) {
      for (const scope of [null, "shop"]) {
        const allowed = roles.includes(role) && !(scope && FLEET_WIDE.includes(entry));
        const refusal = await refusalOf(operation(app, callerOf(role, scope), inputOf("shop", input)));
        expect(refusal === null, `${operation.name} by ${role} of ${scope}`).toBe(allowed);
      }
    }
  }
  for (const [operation, , input] of BY_PROJECT) {
    for (const projectId of ["shop", "nothing"]) {
      const refusal = await refusalOf(operation(app, callerOf("admin", "other"), inputOf(projectId, input)));
      expect(refusal, operation.name).toBe('This token is limited to the project "other".');
    }
  }
});

it("shows a caller who is limited to one project nothing of another, even by its ids", async () => {
  const { app, fleet } = await openServer(SCENE_SETTINGS);
  await fleet.startWorker(SCENE_WORKER);
  await fleet.setProject({ id: "shop", policy: EXTERNAL_POLICY });
  const approval = await awaitApproval(fleet, { projectId: "hidden-a", taskId: "42" });
  const delivery = await failDelivery(fleet, { projectId: "hidden-b", taskId: "42" });
  const caller = callerOf("admin", "shop");

  for (const list of [listTasks, actions.listApprovals, listDeliveries, showProjects]) {
    expect(JSON.stringify(await list(app, callerOf("admin"), {})), list.name).toContain("hidden-");
    expect(JSON.stringify(await list(app, caller, {})), list.name).not.toContain("hidden-");
  }
  for (const [operation, { id }] of [
    [actions.approve, approval],
    [actions.deny, approval],
    [redeliver, delivery],
  ])
    await expect(operation(app, caller, { id })).rejects.toMatchObject({ code: "not_found" });
  expect(await showProjects(app, callerOf("agent", "shop"))).toEqual([{ id: "shop", repo: null }]);
});

it("refuses an agent any other base, whether it exists or not, and pins the policy's base once", async () => {
  const { app, fleet } = await openServer();
  const repository = makeRepository();
  repository.git("branch", "hiding", repository.commitOn("work", { "bad.js": "1" }));
  await fleet.setProject({ id: "shop", repo: repository.path, policy: EXTERNAL_POLICY });
  const against = (base) => submit(app, callerOf("agent"), { ...KEY, head: "work", base });
  for (const base of ["hiding", "nothing"])
    expect(await refusalOf(against(base))).toBe("Only an admin may submit against a base other than main.");

  const opened = vi.spyOn(app, "repository");
  expect((await against("main")).baseBranch).toBe("main");
  expect(opened).toHaveBeenCalledTimes(1);
});
