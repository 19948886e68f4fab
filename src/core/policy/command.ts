import { z } from "zod";
import { checkFields, commandFields } from "./shared.ts";

const reportGlobSchema = z
  .string()
  .regex(
    /^(?![/~])(?!(.*\/)?\.\.(\/|$))./,
    "must be a path or glob inside the repository, such as reports/*.xml",
  );

export const commandCheckSchema = z
  .strictObject({
    type: z.literal("command"),
    ...checkFields,
    ...commandFields,
    junit: reportGlobSchema.optional(),
    format: z.literal("findings").optional(),
    tests: z
      .union([z.literal(false), z.array(z.string().min(1)).min(1)], "must be a list of globs, or false")
      .optional(),
    /** Whether a pass stands for any later commit with the same files. */
    reuse: z.boolean().optional(),
    retries: z.int().min(0).max(10).default(0),
  })
  .refine((check) => !check.junit || !check.format, {
    path: ["format"],
    error: 'cannot be used with "junit"; keep one of the two',
  });
export type CommandCheck = z.infer<typeof commandCheckSchema>;
