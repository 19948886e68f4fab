import { z } from "zod";
import { checkFields, commandFields } from "./shared.ts";

export const commandCheckSchema = z.strictObject({
  type: z.literal("command"),
  ...checkFields,
  ...commandFields,
  junit: z.string().min(1).optional(),
  format: z.literal("findings").optional(),
  retries: z.int().min(0).max(10).default(0),
});
export type CommandCheck = z.infer<typeof commandCheckSchema>;
