import { z } from "zod";

export const GATES = ["qa", "secops"] as const;
export const gateSchema = z.enum(GATES);
export type Gate = (typeof GATES)[number];

export const GATE_NAMES = { qa: "QA", secops: "SecOps" } as const satisfies Record<Gate, string>;
