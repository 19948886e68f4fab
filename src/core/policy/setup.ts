import { z } from "zod";
import { commandFields, globsSchema, secondsSchema } from "./shared.ts";

/** A glob within the checkout, without a leading ./ or a trailing slash. */
const treeGlobSchema = z
  .string()
  .regex(
    /^(?![/~])(?!(.*\/)?\.\.(\/|$))(?!\.\/*$)./,
    "must be a path inside the repository; what setup puts in its home directory is kept without being listed",
  )
  .overwrite((glob) => glob.replace(/^\.\/|\/$/g, ""));

export const setupSchema = z.strictObject({
  ...commandFields,
  network: z.boolean().default(true),
  timeoutSeconds: secondsSchema.default(900),
  cacheKey: z.array(treeGlobSchema).default([]),
  cachePaths: z.array(treeGlobSchema).default([]),
  /** Submodules and Git LFS files that the checks can do without. */
  notNeeded: globsSchema.optional(),
});
export type Setup = z.infer<typeof setupSchema>;
