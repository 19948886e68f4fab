import { z } from "zod";
import { GATES } from "../gates.ts";
import { refSchema } from "../names.ts";
import { agentSchema } from "./agent.ts";
import { commandCheckSchema } from "./command.ts";
import { forgeSchema, forgeVariables } from "./forge.ts";
import { landSchema } from "./land.ts";
import { reviewCheckSchema } from "./review.ts";
import { guardCheckSchema, sarifCheckSchema, secretsCheckSchema } from "./scanners.ts";
import { setupSchema } from "./setup.ts";
import { checkFields, webhookFields } from "./shared.ts";

const checkSchema = z.discriminatedUnion("type", [
  commandCheckSchema,
  secretsCheckSchema,
  sarifCheckSchema,
  guardCheckSchema,
  reviewCheckSchema,
  z.strictObject({ type: z.literal("external"), ...checkFields }),
  z.strictObject({ type: z.literal("custom"), ...checkFields }),
]);
export type Check = z.infer<typeof checkSchema>;

/** Whether the check may ask for a checkout, which is then the head merged with the base's tip. */
export const needsTree = ({ type }: Check): boolean =>
  type !== "secrets" && type !== "guard" && type !== "external";

export type Agent = z.infer<typeof agentSchema>;

const gateChecksSchema = z.array(checkSchema).min(1, "needs at least one check").max(100);

const fieldsSchema = z.strictObject({
  base: refSchema.optional(),
  maxCorrections: z.int().min(0).max(1000).default(3),
  baseFailures: z.enum(["block", "allow", "reject"]).default("block"),
  weakenedTests: z.enum(["hold", "reject", "warn"]).default("hold"),
  concurrency: z.int().positive().optional(),
  setup: setupSchema.optional(),
  qa: gateChecksSchema,
  secops: gateChecksSchema,
  agent: agentSchema.default({ type: "external" }),
  notify: z.array(z.strictObject(webhookFields)).max(20).default([]),
  forge: forgeSchema.optional(),
  land: landSchema.optional(),
});
export type Policy = z.infer<typeof fieldsSchema>;
/** A policy as users write it, before the defaults are filled in. */
export type PolicyInput = z.input<typeof fieldsSchema>;

export const policySchema = fieldsSchema.superRefine((policy, context) => {
  for (const [path, message] of [...repeatedNames(policy), ...leakedCredentials(policy)]) {
    context.addIssue({ code: "custom", path, message });
  }
});

type Problem = [path: (string | number)[], message: string];

function* repeatedNames(policy: Policy): Generator<Problem> {
  for (const gate of GATES) {
    const seen = new Set<string>();
    // A result is posted by name alone, so an external check's name is unique across both gates.
    if (gate === "secops") for (const check of policy.qa) if (check.type === "external") seen.add(check.name);
    for (const [index, { name }] of policy[gate].entries()) {
      if (seen.has(name)) yield [[gate, index, "name"], `another check is already named "${name}"`];
      seen.add(name);
    }
  }
}

/** Commands run the change's code, so they may not name the worker's own credentials. */
function* leakedCredentials(policy: Policy): Generator<Problem> {
  const own = [
    "DATABASE_URL",
    "GATEFLEET_DIRECT_DATABASE_URL",
    "PGPASSWORD",
    ...policy.notify.map((target) => target.secretEnv),
    ...(policy.forge ? forgeVariables(policy.forge) : []),
    ...(policy.agent.type === "webhook" ? [policy.agent.secretEnv] : []),
  ];
  const agentKey = presetKeyOf(policy);
  if (agentKey && own.includes(agentKey)) {
    yield [["agent", "apiKeyEnv"], `${agentKey} is one of the worker's own credentials; name a model's key`];
  }
  const modelKeys = modelKeysOf(policy);
  for (const { path, env } of grantsOf(policy)) {
    for (const [index, name] of env.entries()) {
      // A coding agent cannot work without a model, and the operator chose its command.
      if (own.includes(name) || (path[0] !== "agent" && modelKeys.includes(name))) {
        yield [
          [...path, "env", index],
          `${name} is one of the worker's own credentials; pass this command a separate variable`,
        ];
      }
    }
  }
}

const presetKeyOf = ({ agent }: Policy) => (agent.type === "command" ? agent.preset?.apiKeyEnv : undefined);

/** The variables that hold the keys of the reviewers and of an agent's preset. */
export function modelKeysOf(policy: Policy): string[] {
  const checks = GATES.flatMap((gate) => policy[gate]);
  const keys = checks.map((check) => check.type === "review" && check.model.apiKeyEnv);
  return [...keys, presetKeyOf(policy)].flatMap((key) => key || []);
}

/** Every place where the policy passes variables to a command. */
export function grantsOf(policy: Policy): { path: (string | number)[]; env: string[] }[] {
  const holders = [
    { path: ["setup"], holder: policy.setup },
    { path: ["agent"], holder: policy.agent },
    ...GATES.flatMap((gate) => policy[gate].map((holder, index) => ({ path: [gate, index], holder }))),
  ];
  return holders.flatMap(({ path, holder }) =>
    holder && "env" in holder ? [{ path, env: holder.env }] : [],
  );
}
