import type { PresetSettings } from "../../core/policy/agent.ts";

/** Why a CLI gave up, by its own account. Waiting cures only an `outage`. */
export interface Failure {
  kind: "outage" | "key" | "quota" | "other";
  message: string;
}

/** How to run one coding agent's CLI, which takes a prompt on stdin and prints events as lines of JSON. */
export interface Preset {
  title: string;
  npmPackage: string;
  /** The worker's variables that the CLI gets, if they are set. */
  env: string[];
  /** Defaults, over which the policy's `env` wins. */
  variables: Record<string, string>;
  /** The shell script that starts `program` in `checkout`. */
  script(program: string, settings: PresetSettings, checkout: string): string;
  /** What an event adds to the log: the agent's words, its commands and their output. Most add nothing. */
  describe(event: unknown): string[];
  /** Finds in the last events why the run failed, if the CLI says so. */
  readFailure(events: unknown[]): Failure | undefined;
}
