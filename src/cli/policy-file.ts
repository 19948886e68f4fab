import { readFile } from "node:fs/promises";
import { GatefleetError, messageOf } from "../core/errors.ts";
import { parsePolicyText } from "../core/policy/parse.ts";
import type { Policy } from "../core/policy/policy.ts";

export const POLICY_FILE = "gatefleet.yaml";

export async function readPolicyFile(path: string): Promise<Policy> {
  const text = await readFile(path, "utf8").catch((error: unknown) => {
    throw new GatefleetError("invalid", `Cannot read the policy ${path}: ${messageOf(error)}`);
  });
  return parsePolicyText(text, path);
}
