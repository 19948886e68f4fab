import { z } from "zod";

export const landSchema = z.strictObject({
  /** Queues every pass that has no waiver and is not from a fork. */
  auto: z.boolean().default(false),
  method: z.enum(["merge", "squash"]).default("merge"),
  /** The most changes that are tested together. */
  batch: z.int().min(1).max(256).default(32),
});
export type LandSettings = z.infer<typeof landSchema>;

export const DEFAULT_LAND: LandSettings = landSchema.parse({});
