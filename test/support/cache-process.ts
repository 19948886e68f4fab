// A process that uses a cache as a worker does: pins a ref and runs each line as a gate, printing the output.
import { openCache } from "../../src/workspace/cache.ts";

const { home, sandbox, url, head, lines, uid, repeat, forCommands } = JSON.parse(process.argv[2]);
if (uid) {
  process.setgroups([]);
  process.setgid(uid);
  process.setuid(uid);
}
const cache = openCache({ home, sandbox, maxBytes: 0 });
const repository = cache.repository({ url });
const signal = new AbortController().signal;
do {
  for (const run of lines) {
    const pinned = await repository.pin({ head });
    const request = { scope: "shop", setup: undefined, passVariables: true, signal, log: () => {} };
    const workspaces = repository.workspaces({ ...request, ...pinned });
    const workspace = await workspaces.open({ forCommands });
    const command = { run, env: [], network: false, mounts: [] };
    process.stdout.write((await workspace.run(command, { timeoutSeconds: 600, signal })).output);
    await workspaces.close();
  }
} while (repeat);
await cache.prune();
await cache.close();
