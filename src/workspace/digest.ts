import { hash } from "node:crypto";

/** A folder's name for a value. */
export const digest = (value: unknown): string => hash("sha256", JSON.stringify(value)).slice(0, 24);
