import { execFileSync } from "node:child_process";
import { BIN, loadLibrary, median, newDatabase, sample, scratch, startNode, timeMs } from "./harness.ts";
import { filesOf, makeRepository, policyOf } from "./repository.ts";

/** What a browser asks for on a task's page, from a server that has not seen the change before. */
export async function diff(serverUrl) {
  const env = { DATABASE_URL: await newDatabase(serverUrl), GATEFLEET_HOME: scratch() };
  const fleet = await (
    await loadLibrary()
  ).connect({ databaseUrl: env.DATABASE_URL, home: env.GATEFLEET_HOME });
  const repository = makeRepository(300);
  await fleet.setProject({ id: "shop", repo: repository.path, policy: policyOf("true") });
  const token = execFileSync(process.execPath, [BIN, "token", "create", "--role", "admin"], {
    env,
    encoding: "utf8",
  });
  const server = await startNode([BIN, "serve", "--port", "0"], env, "server ready");
  async function get(path, expected) {
    const headers = { authorization: `Bearer ${token.trim()}` };
    const text = await (await fetch(JSON.parse(server.line).url + path, { headers })).text();
    if (!text.includes(expected)) throw new Error(`${path} gave ${text.slice(0, 300)}`);
  }

  const figures = {};
  for (const files of [30, 10_000]) {
    const branch = repository.branch(`change-${files}`, filesOf("new", files, 1000));
    const { head, base } = await fleet.submit({ projectId: "shop", taskId: branch, head: branch });
    const page = `/tasks/shop/${branch}`;
    const lines = (file) =>
      timeMs(() => get(`${page}/lines?head=${head}&from=${base}&file=${file}`, "offset("));
    const label = (what) => `ms, ${files.toLocaleString("en")} files, ${what}`;
    figures[label("the page")] = await timeMs(() => get(page, "Changes"));
    figures[label("the list of files")] = await timeMs(() =>
      get(`${page}/files?head=${head}&from=${base}`, "new/"),
    );
    figures[label("the first file")] = await lines(0);
    figures[label("a later file")] = median(await sample(15, (index) => lines(index + 1)));
  }
  await Promise.all([server.stop(), fleet.close()]);
  return figures;
}
