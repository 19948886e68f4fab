import { z } from "zod";

/** The submitter's own data about a task. gatefleet stores it and hands it back, and never reads it. */
export type Metadata = Record<string, unknown>;

/** How metadata appears in what gatefleet answers. */
export const shownMetadataSchema = z.record(z.string(), z.unknown()).nullable();
