import { availableParallelism, homedir } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import { parseInput } from "./core/names.ts";

const number = (fallback: number) => z.coerce.number("must be a number").positive().default(fallback);
const count = (fallback: number) => z.coerce.number("must be a number").int().positive().default(fallback);
export const portSchema = z.coerce.number("must be a number").int().min(0).max(65535);

const delaysSchema = z
  .string()
  .regex(/^\s*\d+(\.\d+)?\s*(,\s*\d+(\.\d+)?\s*)*$/, "must be seconds separated by commas, such as 5,30,180")
  .transform((list) => list.split(",").map(Number));

const environmentSchema = z.object({
  DATABASE_URL: z.string().optional(),
  GATEFLEET_DIRECT_DATABASE_URL: z.string().optional(),
  GATEFLEET_HOME: z.string().optional(),
  GATEFLEET_CONCURRENCY: count(availableParallelism()),
  GATEFLEET_SANDBOX: z.enum(["bwrap", "none"]).default("bwrap"),
  GATEFLEET_TREES: z.enum(["overlay", "copy"]).default("overlay"),
  GATEFLEET_CACHE_MAX_MB: number(10_240),
  GATEFLEET_HOST: z.string().default("127.0.0.1"),
  GATEFLEET_PORT: portSchema.default(4870),
  GATEFLEET_WORKER_PORT: portSchema.optional(),
  GATEFLEET_PUBLIC_URL: z.url({ protocol: /^https?$/ }).optional(),
  GATEFLEET_TASK_RETENTION_DAYS: number(Infinity),
  GATEFLEET_LOG_RETENTION_DAYS: number(30),
  GATEFLEET_DELIVERY_GIVE_UP_SECONDS: number(24 * 3600),
  GATE_RESCUE_INTERVAL_SECONDS: number(300),
  GATE_RESCUE_STALE_AFTER_SECONDS: number(900),
  GATE_HEARTBEAT_SECONDS: number(30),
  GATE_MAX_ATTEMPTS: count(5),
  GATE_SHUTDOWN_GRACE_SECONDS: z.coerce.number("must be a number").min(0).default(25),
  GATE_RETRY_DELAYS_SECONDS: delaysSchema.default([5, 30, 180, 600]),
  TOOL_LOOP_MAX_ITERATIONS_GATE: count(60),
  LOG_LEVEL: z.enum(["trace", "debug", "info", "warn", "error", "fatal", "silent"]).default("info"),
});

type Environment = Record<string, string | undefined>;
export type Config = ReturnType<typeof readConfig>;

/** Reads the settings. An empty variable counts as unset, as Compose and Kubernetes produce them. */
export function readConfig(environment: Environment = process.env) {
  const set = Object.fromEntries(Object.entries(environment).filter(([, value]) => value));
  const env = parseInput(environmentSchema, set);
  return {
    databaseUrl: env.DATABASE_URL,
    directDatabaseUrl: env.GATEFLEET_DIRECT_DATABASE_URL,
    home: resolve(env.GATEFLEET_HOME ?? join(dataDirectory(environment), "gatefleet")),
    concurrency: env.GATEFLEET_CONCURRENCY,
    sandbox: env.GATEFLEET_SANDBOX,
    trees: env.GATEFLEET_TREES,
    cacheMaxBytes: env.GATEFLEET_CACHE_MAX_MB * 2 ** 20,
    host: env.GATEFLEET_HOST,
    port: env.GATEFLEET_PORT,
    workerPort: env.GATEFLEET_WORKER_PORT,
    publicUrl: env.GATEFLEET_PUBLIC_URL,
    taskRetentionDays: env.GATEFLEET_TASK_RETENTION_DAYS,
    logRetentionDays: env.GATEFLEET_LOG_RETENTION_DAYS,
    deliveryGiveUpSeconds: env.GATEFLEET_DELIVERY_GIVE_UP_SECONDS,
    rescueIntervalSeconds: env.GATE_RESCUE_INTERVAL_SECONDS,
    staleAfterSeconds: env.GATE_RESCUE_STALE_AFTER_SECONDS,
    heartbeatSeconds: env.GATE_HEARTBEAT_SECONDS,
    maxAttempts: env.GATE_MAX_ATTEMPTS,
    shutdownGraceSeconds: env.GATE_SHUTDOWN_GRACE_SECONDS,
    retryDelaysSeconds: env.GATE_RETRY_DELAYS_SECONDS,
    maxToolIterations: env.TOOL_LOOP_MAX_ITERATIONS_GATE,
    logLevel: env.LOG_LEVEL,
  };
}

function dataDirectory(environment: Environment): string {
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return environment.XDG_DATA_HOME || join(homedir(), ".local", "share");
}
