type Level = "debug" | "info" | "warn" | "error";

interface Log {
  (fields: object, message?: string): void;
  (message: string): void;
}

/** What gatefleet uses of a pino logger. pino's own types would need Node's in every program that imports ours. */
export interface Logger extends Record<Level, Log> {
  isLevelEnabled(level: Level): boolean;
}
