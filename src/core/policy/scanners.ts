import { z } from "zod";
import { checkFields, commandFields, globsSchema } from "./shared.ts";

const waiverSchema = z.strictObject({
  fingerprint: z.string().min(1),
  reason: z.string().trim().min(1),
  expires: z.iso.date("must be a date such as 2030-12-31"),
});
export type FindingWaiver = z.infer<typeof waiverSchema>;

export const secretsCheckSchema = z.strictObject({
  type: z.literal("secrets"),
  ...checkFields,
  history: z.enum(["reject", "warn"]).default("reject"),
  waivers: z.array(waiverSchema).default([]),
});
export type SecretsCheck = z.infer<typeof secretsCheckSchema>;

export const sarifCheckSchema = z.strictObject({
  type: z.literal("sarif"),
  ...checkFields,
  ...commandFields,
  report: z.string().min(1).optional(),
  /** Whose `setup` the scanner runs after. The change's own could tamper with it. */
  setupFrom: z.enum(["base", "change"]).default("base"),
  /** The lowest SARIF level that rejects. */
  threshold: z.enum(["error", "warning", "note"]).default("warning"),
  /** What becomes of a finding that the change both brings in and suppresses. */
  suppressions: z.enum(["reject", "warn"]).default("reject"),
  /** Files that steer the scanner, beyond the well-known ones. It gets the base's version of each. */
  settings: globsSchema.default([]),
  waivers: z.array(waiverSchema).default([]),
});
export type SarifCheck = z.infer<typeof sarifCheckSchema>;

export const guardCheckSchema = z.strictObject({
  type: z.literal("guard"),
  ...checkFields,
  deny: globsSchema.default([]),
});
export type GuardCheck = z.infer<typeof guardCheckSchema>;
