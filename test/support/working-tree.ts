import { gatefleet } from "./cli.ts";
import { makeRepository } from "./repository.ts";
import { SHOP_FILES, shopPolicy } from "./shop.ts";
import { temporaryFolder } from "./temporary.ts";

/** The shop with its policy committed on `main`, and a home of its own, as on a developer's machine. */
export function openWorkingTree({ files, check, policy } = {}) {
  const yaml = JSON.stringify(shopPolicy(check, policy));
  const repository = makeRepository({ ...SHOP_FILES, "gatefleet.yaml": yaml, ...files });
  const home = temporaryFolder();
  const options = { cwd: repository.path, env: { GATEFLEET_HOME: home } };

  /** Calls the hook as an agent does, from another folder. Returns its answer, or null if it printed none. */
  async function hook(event) {
    const input = JSON.stringify({
      hook_event_name: "Stop",
      session_id: "one",
      cwd: repository.path,
      ...event,
    });
    const { code, stdout, stderr } = await gatefleet(["hook"], { ...options, cwd: home, input });
    if (code !== 0) throw new Error(`The hook exited ${code}: ${stderr}`);
    return stdout ? JSON.parse(stdout) : null;
  }
  return { ...repository, home, options, hook, cli: (...args) => gatefleet(args, options) };
}
