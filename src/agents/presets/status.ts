import type { Failure } from "./types.ts";

/** What an HTTP status of a model's API means for an agent. */
export function kindOfStatus(status: number): Failure["kind"] {
  if (status === 401 || status === 403) return "key";
  if (status === 402) return "quota";
  return status === 408 || status === 409 || status === 429 || status >= 500 ? "outage" : "other";
}
