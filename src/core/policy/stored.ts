import type { Rules } from "../task.ts";
import { type Policy, policySchema } from "./policy.ts";

/** Reads a policy that any version may have stored. One that this version does not fully know is marked as such. */
export function readStoredPolicy(stored: Policy): Pick<Rules, "policy" | "unreadable"> {
  const parsed = policySchema.safeParse(stored);
  if (parsed.success) return { policy: parsed.data };
  const [problem] = parsed.error.issues.map(
    ({ path, message }) => `${path.join(".") || "top level"}: ${message}`,
  );
  return { policy: stored, unreadable: `A worker could not read the policy (${problem}).` };
}
