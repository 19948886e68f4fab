import { z } from "zod";
import { GatefleetError } from "./errors.ts";

/** A project or task id. It can be neither a flag nor a path. */
export const idSchema = z
  .string()
  .regex(
    /^(?!.*\.\.)\w[\w.@#+:=-]{0,199}$/,
    'must be 1 to 200 letters, digits or _ . @ # + : = -, start with a letter or digit, and hold no ".."',
  );

/** A branch, tag, commit or opaque revision. It can be neither a flag, a path nor a refspec. */
export const refSchema = z
  .string()
  .regex(
    /^(?![-+/.~])(?!.*(\.\.|\/\/|\/\.))[^\p{Cc}\p{Cs}\s\\?*[]{1,255}$/u,
    "must be a branch, tag or commit, not a flag or a path",
  );

export const branchNameOf = (ref: string): string => ref.replace(/^refs\/heads\//, "");

export const taskKeySchema = z.object({ projectId: idSchema, taskId: idSchema });
export type TaskKey = z.infer<typeof taskKeySchema>;

/** One string for a task. Ids hold no slash, so it is unique. */
export const keyOf = ({ projectId, taskId }: TaskKey): string => `${projectId}/${taskId}`;

/**
 * Where a command agent's fix goes when the change has no branch that it may move. The first is the usual name.
 * The second is for when someone else is using that, such as another project on the same repository.
 */
export function fixBranchesOf({ projectId, taskId }: TaskKey): [usual: string, qualified: string] {
  // Ids allow three things that git's branch names do not.
  const escape = (id: string) => id.replaceAll(":", "%3A").replace(/\.(lock)?$/, "%2E$1");
  return [`gatefleet/${escape(taskId)}`, `gatefleet-${escape(projectId)}/${escape(taskId)}`];
}

/** Parses a caller's input, or throws an error that names each field at fault. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.infer<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  // Asking for the input slows every parse, so only a failed one is repeated with it.
  const issues = schema.safeParse(input, { reportInput: true }).error?.issues ?? [];
  const problems = issues.slice(0, 10).map(({ path, message, input: value }) => {
    const shown = typeof value === "string" && value.length <= 80 ? ` ${JSON.stringify(value)}` : "";
    return `${path.join(".") || "input"}${shown}: ${message}`;
  });
  throw new GatefleetError("invalid", `Invalid ${problems.join("; ")}`);
}
