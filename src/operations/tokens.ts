import { hash, randomBytes } from "node:crypto";
import { z } from "zod";
import { ROLES } from "../../db/schema.ts";
import type { Connection } from "../../db/statement.ts";
import { GatefleetError } from "../core/errors.ts";
import { idSchema, parseInput } from "../core/names.ts";
import { batched } from "../store/batched.ts";
import { hasProject, unknownProject } from "../store/rules.ts";
import {
  deleteToken,
  insertToken,
  type NewToken,
  readTokens,
  selectTokens,
  type Token,
} from "../store/tokens.ts";
import { authorize, type Caller } from "./permissions.ts";
import type { Services } from "./services.ts";

const DAY_SECONDS = 24 * 3600;
export const LINK_MINUTES = 15;
export const SESSION_SECONDS = 30 * DAY_SECONDS;

/** A new token with its secret, which is not stored and cannot be shown again. */
export type Issued = Token & { token: string };

const grantSchema = z.object({
  role: z.enum(ROLES),
  projectId: idSchema.optional(),
  name: z
    .string()
    .trim()
    .regex(/^\P{C}{1,100}$/u, "must be 1 to 100 printable characters")
    .optional(),
  days: z.coerce.number("must be a number").positive().max(36_500).optional(),
});

// A secret has 256 random bits, so a slow hash would add nothing.
const hashOf = (secret: string) => hash("sha256", secret, "base64url");

async function issue(db: Connection, grant: Omit<NewToken, "id" | "hash">): Promise<Issued> {
  const token = `gf_${randomBytes(32).toString("hex")}`;
  const [row] = await insertToken(db, { ...grant, id: randomBytes(6).toString("hex"), hash: hashOf(token) });
  return { ...(row as Token), token };
}

export async function createToken(
  { store }: Services,
  caller: Caller,
  input: unknown,
  kind: "token" | "link" = "token",
): Promise<Issued> {
  authorize(caller, "manageTokens");
  const { role, projectId = null, name = null, days } = parseInput(grantSchema, input);
  if (projectId && !(await hasProject(store.db, projectId))) throw unknownProject(projectId);
  const seconds = kind === "link" ? LINK_MINUTES * 60 : days ? days * DAY_SECONDS : null;
  return issue(store.db, { kind, role, projectId, name, parentId: null, seconds });
}

/** Gives a browser a credential of its own, with the same rights. A link is used up by it. */
export function openSession(
  { store }: Services,
  { id, kind, role, projectId, name }: Token,
): Promise<Issued> {
  return store.db.transaction(async (tx) => {
    if (kind === "link" && (await deleteToken(tx, id)).length === 0) {
      throw new GatefleetError(
        "conflict",
        "This link has just been used. `gatefleet token link` prints another.",
      );
    }
    const parentId = kind === "link" ? null : id;
    return issue(tx, { kind: "session", role, projectId, name, parentId, seconds: SESSION_SECONDS });
  });
}

/** Signs a browser out. Any other kind of token stays valid. */
export async function closeSession({ store }: Services, { id, kind }: Token): Promise<void> {
  if (kind === "session") await deleteToken(store.db, id);
}

export async function listTokens({ store }: Services, caller: Caller): Promise<Token[]> {
  authorize(caller, "manageTokens");
  return selectTokens(store.db);
}

export async function revokeToken({ store }: Services, caller: Caller, input: unknown): Promise<void> {
  authorize(caller, "manageTokens");
  const idRule = z.string().regex(/^[0-9a-f]{12}$/, "must be an id from `gatefleet token list`");
  const { id } = parseInput(z.object({ id: idRule }), input);
  if ((await deleteToken(store.db, id)).length > 0) return;
  throw new GatefleetError("not_found", `There is no token ${id}. \`gatefleet token list\` lists them.`);
}

/** Looks secrets up. Nothing is cached, so a revocation holds on every replica from the next request on. */
export function tokenFinder({ store }: Services): (secret: string) => Promise<Token | null> {
  const find = batched((hashes: string[]) => readTokens(store.db, hashes));
  return (secret) => find(hashOf(secret));
}

export function callerOf({ id, parentId, kind, role, projectId, name }: Token): Caller {
  const credential = parentId ? `token ${parentId}` : `${kind} ${id}`;
  return { name: name ? `${name} (${credential})` : `${role} ${credential}`, role, projectId };
}
