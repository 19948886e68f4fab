export type ErrorCode =
  /** The request or the configuration is wrong. */
  | "invalid"
  | "not_found"
  /** The caller's role does not allow it. */
  | "forbidden"
  /** The request is well formed, but the task has moved on. Nothing was written. */
  | "conflict"
  /** The database or the repository cannot be reached. The same request may work later. */
  | "unavailable"
  | "timeout";

/** An error for the caller. Its message says what was wrong and what to do next, and needs no stack trace. */
export class GatefleetError extends Error {
  override readonly name = "GatefleetError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export interface FaultDetails {
  /** A transient fault (429, 5xx, network) is retried. A lasting one (no such program, 401) blocks at once. */
  transient: boolean;
  origin: "infra" | "model" | "agent" | "base";
  reason: string;
  retryAfterSeconds?: number;
  /** For the operator. It is kept apart where the reason may be quoted to an agent. */
  advice?: string;
}

/** Thrown by a check or an agent that could not do its work. It is never held against the change. */
export class Fault extends Error {
  override readonly name = "Fault";
  readonly details: FaultDetails;

  constructor(reason: string, details: Partial<Omit<FaultDetails, "reason">> = {}) {
    super(reason);
    this.details = { transient: false, origin: "infra", ...details, reason };
  }
}

export function messageOf(error: unknown): string {
  // A refused connection to a name with several addresses is an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** What a thrown value means for a cycle. An error that nobody classified is worth another try. */
export function faultOf(error: unknown, origin: FaultDetails["origin"] = "infra"): FaultDetails {
  if (error instanceof Fault) return error.details;
  if (error instanceof GatefleetError) {
    return { transient: error.code === "unavailable", origin: "infra", reason: error.message };
  }
  return { transient: true, origin, reason: messageOf(error) };
}

/** A lasting fault, if there is one; otherwise the one that asks for the longest wait. */
export function worstFault(faults: FaultDetails[]): FaultDetails | undefined {
  const weight = ({ transient, retryAfterSeconds = 0 }: FaultDetails) =>
    transient ? retryAfterSeconds : Number.MAX_VALUE;
  return faults.toSorted((a, b) => weight(b) - weight(a))[0];
}
