// Fetches, sets up and fixes a change in a home on a small volume, with more room each time until that works.
// Prints what each try ended with, as JSON.
import { mkdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runCommandAgent } from "../../src/agents/command.ts";
import { faultOf } from "../../src/core/errors.ts";
import { setupSchema } from "../../src/core/policy/setup.ts";
import { openCache } from "../../src/workspace/cache.ts";

const { volume, url, setup, agent, stepBytes } = JSON.parse(process.argv[2]);
const signal = new AbortController().signal;
const log = () => {};

async function fix(cache) {
  const repository = cache.repository({ url });
  const pinned = await repository.pin({ head: "feature" });
  const request = { scope: "shop", setup: setupSchema.parse(setup), passVariables: true, signal, log };
  const workspaces = repository.workspaces({ ...request, ...pinned });
  try {
    await workspaces.open();
    await workspaces.release();
    await runCommandAgent({
      repository,
      workspace: workspaces.open,
      agent: { type: "command", run: agent, env: [], network: false, mounts: [], timeoutSeconds: 60 },
      correction: { id: "1", head: pinned.head, gate: "qa" },
      base: pinned.base,
      signal,
      log,
    });
  } finally {
    await workspaces.close();
  }
}

const failures = [];
const { blocks, bsize } = statfsSync(volume);
let fixed = false;
for (let freeBytes = 0; !fixed && freeBytes < blocks * bsize; freeBytes += stepBytes) {
  const folder = join(volume, "try");
  mkdirSync(folder);
  writeFileSync(join(folder, "neighbour"), Buffer.alloc(blocks * bsize - freeBytes));
  const cache = openCache({ home: join(folder, "home"), sandbox: "none", maxBytes: 2 ** 40 });
  await fix(cache).then(
    () => (fixed = true),
    (error) => failures.push({ name: error.name, ...faultOf(error) }),
  );
  await cache.close();
  rmSync(folder, { recursive: true });
}
console.log(JSON.stringify({ fixed, failures }));
