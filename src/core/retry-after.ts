export const MAX_RETRY_AFTER_SECONDS = 24 * 3600;

/** Reads a Retry-After header, which is a number of seconds or an HTTP date. */
export function readRetryAfter(header: string | null | undefined, nowMs: number): number | undefined {
  if (!header) return undefined;
  const seconds = Number.isNaN(Number(header)) ? (Date.parse(header) - nowMs) / 1000 : Number(header);
  return Number.isNaN(seconds)
    ? undefined
    : Math.min(Math.max(Math.ceil(seconds), 0), MAX_RETRY_AFTER_SECONDS);
}
