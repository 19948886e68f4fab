import { z } from "zod";
import { type Role, ROLES } from "../../db/schema.ts";
import { GatefleetError } from "../core/errors.ts";
import { idSchema } from "../core/names.ts";

/** Who calls an operation. */
export interface Caller {
  /** For the event log. */
  name: string;
  role: Role;
  /** The only project that the caller may see. Null for all of them. */
  projectId: string | null;
}

/** The CLI and the library hold the database's credentials, so they may do everything. */
export const adminCaller = (name: string): Caller => ({ name, role: "admin", projectId: null });

interface Requirement {
  roles: readonly Role[];
  /** It reaches beyond one project, so a caller who is limited to one is refused. */
  fleetWide?: true;
}

const TABLE = {
  read: { roles: ROLES },
  /** Workers, queues and metrics. */
  readFleet: { roles: ROLES, fleetWide: true },
  readPolicy: { roles: ["admin"] },
  /** A change's diff, which an agent's or a reporter's token does not need. */
  readCode: { roles: ["admin", "viewer"] },
  submit: { roles: ["admin", "agent"] },
  /** A base other than the policy's could hide commits from the gates. */
  chooseBase: { roles: ["admin"] },
  /** Submitting one task's rejected change as another task starts its count of corrections again. */
  moveRejectedChange: { roles: ["admin"] },
  postResult: { roles: ["admin", "reporter"] },
  /** Retry, cancel, override, accept, reject and land. */
  controlTask: { roles: ["admin"] },
  answerApproval: { roles: ["admin"] },
  /** Listing them too, since a receiver's URL may be a secret. */
  manageDeliveries: { roles: ["admin"] },
  /** A policy can name any repository, and any of the workers' variables. */
  setProject: { roles: ["admin"], fleetWide: true },
  removeProject: { roles: ["admin"], fleetWide: true },
  manageTokens: { roles: ["admin"], fleetWide: true },
  rescue: { roles: ["admin"], fleetWide: true },
} satisfies Record<string, Requirement>;

export type Permission = keyof typeof TABLE;

/** Who may do what. The operations enforce it; HTTP, its OpenAPI document and the dashboard read it too. */
export const PERMISSIONS: Record<Permission, Requirement> = TABLE;

/** The input of a list that can be narrowed to one project. */
export const projectFilterSchema = z.object({ projectId: idSchema.optional() });

export function may(caller: Caller, permission: Permission): boolean {
  return findRefusal(caller, permission) === null;
}

/**
 * Throws unless the caller has the permission in this project. Returns the project to which the request
 * is limited, or null for all. It reads nothing, so a refusal never tells what exists.
 */
export function authorize(caller: Caller, permission: Permission, projectId?: string | null): string | null {
  const refusal = findRefusal(caller, permission, projectId);
  if (refusal) throw new GatefleetError("forbidden", refusal);
  return projectId ?? caller.projectId;
}

function findRefusal(caller: Caller, permission: Permission, projectId?: string | null): string | null {
  const { roles, fleetWide } = PERMISSIONS[permission];
  if (!roles.includes(caller.role))
    return `This needs the role ${roles.join(" or ")}, but the token's is ${caller.role}.`;
  if (caller.projectId !== null && (fleetWide || (projectId ?? caller.projectId) !== caller.projectId))
    return `This token is limited to the project "${caller.projectId}".`;
  return null;
}
