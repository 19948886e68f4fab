import { GatefleetError } from "../../core/errors.ts";
import { GATES, type Gate } from "../../core/gates.ts";
import type { Check, Policy } from "../../core/policy/policy.ts";
import { parsePolicy } from "../../core/policy/validate.ts";
import type { Head } from "./choose-change.ts";

const needsFleet = ({ type }: Check) => type === "custom" || type === "external";

const fleetChecksOf = (policy: Policy) => GATES.flatMap((gate) => policy[gate]).filter(needsFleet);

/** A local run tells nobody else, and has no engine behind it. No agent fixes a working tree but the one that made it. */
export function forRun(policy: Policy, { worktree }: Head): Policy {
  const [foreign] = fleetChecksOf(policy);
  if (foreign) {
    const why = `Check "${foreign.name}" is ${foreign.type}, so only a fleet can run it.`;
    throw new GatefleetError(
      "invalid",
      `${why} Give \`gatefleet run\` a policy without it, through --config.`,
    );
  }
  const agent = policy.agent.type === "command" && !worktree ? policy.agent : { type: "external" as const };
  return { ...policy, agent, notify: [], forge: undefined, concurrency: undefined };
}

/** The same for an agent, which cannot choose another policy: checks that need a fleet are left out, and named. */
export function forAgent(policy: Policy, head: Head): { policy: Policy; leftOut: string[] } {
  // A gate needs at least one check.
  const builtIn = parsePolicy({
    qa: [{ name: "guard", type: "guard" }],
    secops: [{ name: "secrets", type: "secrets" }],
  });
  function checksOf(gate: Gate): Check[] {
    const local = policy[gate].filter((check) => !needsFleet(check));
    // Nobody is there to approve a reviewer's command.
    const unattended = local.map((check) =>
      check.type === "review" ? { ...check, approvalTimeoutSeconds: 1 } : check,
    );
    return local.length > 0 ? unattended : builtIn[gate];
  }
  return {
    policy: forRun({ ...policy, qa: checksOf("qa"), secops: checksOf("secops") }, head),
    leftOut: fleetChecksOf(policy).map(({ name }) => name),
  };
}
