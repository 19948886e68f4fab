import { z } from "zod";

// The parts of SARIF 2.1.0 that a verdict depends on. Many writers give null for a property that they leave out.

const text = z.string().nullish();
/** -1 means "none". */
const index = z.int().min(-1).nullish();
const list = <Item extends z.ZodType>(item: Item) => z.array(item).nullish();

export const LEVELS = ["none", "note", "warning", "error"] as const;
export type Level = (typeof LEVELS)[number];
const level = z.enum(LEVELS).nullish();

const messageSchema = z.object({ text, markdown: text, id: text, arguments: list(z.string()) });
export type Message = z.infer<typeof messageSchema>;
const messageStrings = z.record(z.string(), z.object({ text })).nullish();

const artifactLocationSchema = z.object({ uri: text, uriBaseId: text, index });
export type ArtifactLocation = z.infer<typeof artifactLocationSchema>;

const position = z.int().nullish();
const locations = list(
  z.object({
    physicalLocation: z
      .object({
        artifactLocation: artifactLocationSchema.nullish(),
        region: z.object({ startLine: position, endLine: position, endColumn: position }).nullish(),
      })
      .nullish(),
    logicalLocations: list(z.object({ name: text, fullyQualifiedName: text })),
  }),
);

const referenceSchema = z.object({
  id: text,
  index,
  guid: text,
  toolComponent: z.object({ name: text, index, guid: text }).nullish(),
});
export type RuleReference = z.infer<typeof referenceSchema>;

const ruleSchema = z.object({
  id: text,
  guid: text,
  defaultConfiguration: z.object({ level }).nullish(),
  shortDescription: z.object({ text }).nullish(),
  messageStrings,
});
export type Rule = z.infer<typeof ruleSchema>;

const componentSchema = z.object({
  name: text,
  guid: text,
  rules: list(ruleSchema),
  notifications: list(ruleSchema),
  globalMessageStrings: messageStrings,
});
export type Component = z.infer<typeof componentSchema>;

const notificationSchema = z.object({
  descriptor: referenceSchema.nullish(),
  level,
  message: messageSchema.nullish(),
  exception: z.object({ message: text }).nullish(),
  locations,
});
export type Notification = z.infer<typeof notificationSchema>;

const overrides = list(z.object({ descriptor: referenceSchema, configuration: z.object({ level }) }));

const runSchema = z.object({
  tool: z.object({ driver: componentSchema, extensions: list(componentSchema) }),
  invocations: list(
    z.object({
      executionSuccessful: z.boolean().nullish(),
      ruleConfigurationOverrides: overrides,
      notificationConfigurationOverrides: overrides,
      toolExecutionNotifications: list(notificationSchema),
      toolConfigurationNotifications: list(notificationSchema),
    }),
  ),
  originalUriBaseIds: z.record(z.string(), artifactLocationSchema).nullish(),
  artifacts: list(z.object({ location: artifactLocationSchema.nullish() })),
  externalPropertyFileReferences: z.record(z.string(), z.unknown()).nullish(),
  /** Checked one at a time, so that a long list does not hold up the worker. */
  results: list(z.unknown()),
});
export type SarifRun = z.infer<typeof runSchema>;

export const logSchema = z.object({
  version: z.literal("2.1.0", 'must be "2.1.0"'),
  runs: z.array(runSchema, "must be a list of runs").min(1, "is empty, so nothing was scanned"),
});

export const resultSchema = z.object({
  ruleId: text,
  ruleIndex: index,
  rule: referenceSchema.nullish(),
  kind: z.enum(["notApplicable", "pass", "fail", "review", "open", "informational"]).nullish(),
  level,
  message: messageSchema,
  locations,
  analysisTarget: artifactLocationSchema.nullish(),
  suppressions: list(z.object({ status: text, state: text })),
  baselineState: text,
  provenance: z.object({ invocationIndex: index }).nullish(),
});
export type SarifResult = z.infer<typeof resultSchema>;
