import { z } from "zod";
import { commandFields, globsSchema, secondsSchema } from "./shared.ts";

export const setupSchema = z.strictObject({
  ...commandFields,
  network: z.boolean().default(true),
  timeoutSeconds: secondsSchema.default(900),
  cacheKey: globsSchema.default([]),
  cachePaths: z.array(z.string().min(1)).default([]),
});
export type Setup = z.infer<typeof setupSchema>;
