/** Reviews at once on a key of which nothing is known. */
const FIRST_ALLOWED = 4;
/** Each try at one more review may cost a 429, so this keeps them to about one request in sixty. */
const REPLIES_PER_GUESS = 60;
const MAX_BACKOFF_SECONDS = 60;

/** What the fleet has learnt about one API key. Times are ISO strings from the database's clock. */
export interface ModelLimit {
  /** Reviews at once that the server is thought to take. */
  allowed: number;
  /** Replies since `allowed` last changed, and how many it takes to raise it. */
  replies: number;
  repliesPerStep: number;
  /** Pauses since the last reply. */
  pausesInRow: number;
  /** The latest pause, which may be over. Until it is, further 429s take `allowed` no lower than `floor`. */
  pause?: { from: string; until: string; reason: string; floor: number };
}

/** The reviews that have a share of a key, and those of them that have a request in flight. */
export interface Usage {
  running: number;
  asking: number;
}

/** A 429 that waiting can cure. */
export interface RateLimit {
  reason: string;
  retryAfterSeconds?: number;
}

/** Why a review may not ask its model now. Without a pause, other reviews have all the shares. */
export interface ModelWait {
  name: string;
  pause?: { until: string; reason: string };
}

export const UNKNOWN_LIMIT: ModelLimit = {
  allowed: FIRST_ALLOWED,
  replies: 0,
  repliesPerStep: 1,
  pausesInRow: 0,
};

export function currentPause({ pause }: ModelLimit, now: string): ModelLimit["pause"] {
  return pause && Date.parse(pause.until) > Date.parse(now) ? pause : undefined;
}

/** A review starts only while fewer than this are in flight. A policy's own figure is trusted until the first 429. */
export function sharesOf({ allowed, pause }: ModelLimit, concurrency: number | null): number {
  if (concurrency === null) return allowed;
  return pause ? Math.min(concurrency, allowed) : concurrency;
}

/**
 * The limit rises only while all its shares are `running`. If all were also `asking` the server at once, that shows
 * that it takes so many, and the next rise comes sooner. Otherwise the rise is a guess, and those are rare.
 */
export function afterReply(limit: ModelLimit, { running, asking }: Usage): ModelLimit {
  const { allowed, repliesPerStep } = limit;
  const next = { ...limit, replies: limit.replies + 1, pausesInRow: 0 };
  const raised = { ...next, allowed: allowed + 1, replies: 0 };
  if (running < allowed || next.replies < repliesPerStep) return next;
  if (asking >= allowed) return { ...raised, repliesPerStep: Math.ceil(repliesPerStep / 2) };
  return next.replies >= REPLIES_PER_GUESS ? raised : next;
}

/**
 * Pauses the key, and lowers the limit to the `others` whose requests the server took. A limit on tokens refuses all
 * of them together, which says little about how many may run, so one pause at most halves it.
 */
export function afterRefusal(limit: ModelLimit, refusal: RateLimit, others: number, now: string): ModelLimit {
  const { reason, retryAfterSeconds } = refusal;
  const current = currentPause(limit, now);
  const pausesInRow = Math.max(limit.pausesInRow + (current ? 0 : 1), 1);
  // Even a server that keeps asking for no wait at all is asked less and less often.
  const backoff = (retryAfterSeconds === undefined ? 1 : 0.05) * 2 ** (pausesInRow - 1);
  const seconds = Math.max(retryAfterSeconds ?? 0, Math.min(backoff, MAX_BACKOFF_SECONDS));
  const untilMs = Math.max(Date.parse(now) + seconds * 1000, current ? Date.parse(current.until) : 0);
  const floor = current?.floor ?? Math.ceil(limit.allowed / 2);
  return {
    allowed: Math.min(limit.allowed, Math.max(others, floor)),
    replies: 0,
    repliesPerStep: REPLIES_PER_GUESS,
    pausesInRow,
    pause: { from: now, until: new Date(untilMs).toISOString(), reason, floor },
  };
}

/** An operator's `retry` ends a pause that began before it, since the quota or the key may have changed. */
export function afterRetry(limit: ModelLimit, retriedAt: string | undefined, now: string): ModelLimit {
  const pause = currentPause(limit, now);
  if (!pause || !retriedAt || Date.parse(retriedAt) <= Date.parse(pause.from)) return limit;
  return { ...limit, pause: { ...pause, until: now } };
}

/** Finishes the sentence "The task is waiting on …". */
export function describeModelWait({ name, pause }: ModelWait): string {
  return pause
    ? `the rate limit of the model ${name}, until ${pause.until} and then its turn: ${pause.reason}`
    : `its turn with the model ${name}, which has as many reviews as its concurrency or rate limit allows`;
}
