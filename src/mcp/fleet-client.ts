import { z } from "zod";
import { GatefleetError, messageOf } from "../core/errors.ts";
import type { TaskKey } from "../core/names.ts";
import { httpUrlSchema } from "../core/policy/shared.ts";
import { taskSummarySchema, taskViewSchema } from "../core/task-view.ts";

const problemSchema = z.object({ detail: z.string() });
const pageSchema = z.object({ tasks: z.array(taskSummarySchema), next: z.string().nullable() });
const logsSchema = z.object({
  logs: z.array(z.object({ name: z.string(), tree: z.string(), output: z.string() })),
});

const pathOf = ({ projectId, taskId }: TaskKey) =>
  `/v1/projects/${encodeURIComponent(projectId)}/tasks/${encodeURIComponent(taskId)}`;

/** The calls that an agent may make to a fleet's HTTP API. */
export class FleetClient {
  readonly #url: string;
  readonly #token: string;

  constructor(url: string, token = "") {
    this.#url = url.trim().replace(/\/+$/, "");
    this.#token = token.trim();
  }

  submit(key: TaskKey, submission: object, signal: AbortSignal) {
    const init = { method: "POST", body: JSON.stringify(submission), signal };
    return this.#call(`${pathOf(key)}/submissions`, taskViewSchema, init);
  }

  /** The task once it needs its caller, or as it stands after this long. */
  task(key: TaskKey, waitSeconds: number, signal: AbortSignal) {
    return this.#call(`${pathOf(key)}?wait=${waitSeconds}`, taskViewSchema, { signal });
  }

  list(projectId: string | undefined, signal: AbortSignal) {
    const query = projectId === undefined ? "" : `?project=${encodeURIComponent(projectId)}`;
    return this.#call(`/v1/tasks${query}`, pageSchema, { signal });
  }

  logs(key: TaskKey, round: number, signal: AbortSignal) {
    return this.#call(`${pathOf(key)}/logs?round=${round}`, logsSchema, { signal });
  }

  async #call<Schema extends z.ZodType>(
    path: string,
    schema: Schema,
    init: RequestInit,
  ): Promise<z.infer<Schema>> {
    this.#requireSettings();
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const response = await fetch(this.#url + path, { ...init, headers, redirect: "manual" }).catch(
      (error: Error) => {
        init.signal?.throwIfAborted();
        throw new GatefleetError(
          "unavailable",
          `The fleet at ${this.#url} (GATEFLEET_URL) cannot be reached: ${messageOf(error.cause ?? error)}`,
        );
      },
    );
    const body: unknown = await response.json().catch(() => init.signal?.throwIfAborted());
    const answer = response.ok ? schema.safeParse(body) : undefined;
    if (answer?.success) return answer.data;
    throw new GatefleetError(
      "invalid",
      problemSchema.safeParse(body).data?.detail ??
        `${this.#url} (GATEFLEET_URL) answered ${response.status}, but not as this version of gatefleet does.`,
    );
  }

  /** The messages leave the values out, since either may hold a credential. */
  #requireSettings(): void {
    if (!httpUrlSchema.safeParse(this.#url).success)
      throw new GatefleetError("invalid", "GATEFLEET_URL must be an http or https URL, without credentials.");
    if (/^[!-~]+$/.test(this.#token)) return;
    throw new GatefleetError(
      "invalid",
      "This tool needs a fleet, and GATEFLEET_TOKEN does not hold a token for one. " +
        "Your user can set it, with GATEFLEET_URL. The tool `check` needs neither.",
    );
  }
}
