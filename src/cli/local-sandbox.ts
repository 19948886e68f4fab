import type { Config } from "../config.ts";
import { probeSandbox } from "../process/probe.ts";

/** `run` and `demo` stand in for running the tests by hand, so they go on without a sandbox, and say so. */
export async function sandboxIfPossible({
  sandbox,
}: Config): Promise<{ sandbox: Config["sandbox"]; notice?: string }> {
  const why =
    sandbox === "none"
      ? "GATEFLEET_SANDBOX is none"
      : (await probeSandbox()) && "`gatefleet doctor` says why";
  return why
    ? { sandbox: "none", notice: `Commands run without a sandbox, as you would run them by hand (${why}).` }
    : { sandbox };
}
