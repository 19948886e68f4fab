// A worker process whose custom checks and agent ask the test, over IPC, how they end.
import { pathToFileURL } from "node:url";

const [library, ...names] = process.argv.slice(2);
const { connect } = await import(pathToFileURL(library).href);
const answers = [];

async function ask(name, { taskId, round, head, signal }, correction) {
  const id = answers.length;
  const answered = new Promise((resolve) => answers.push(resolve));
  signal.addEventListener("abort", () => process.send({ aborted: id }));
  process.send({ started: { id, name, taskId, round, head, correction } });
  const { result, signal: own } = await answered;
  if (own) process.kill(process.pid, own);
  return result;
}

process.on("message", ({ id, ...answer }) => answers[id](answer));
process.on("disconnect", () => process.exit());

const fleet = await connect();
const worker = await fleet.startWorker({
  checks: Object.fromEntries(names.map((name) => [name, (context) => ask(name, context)])),
  agents: names.includes("agent")
    ? { agent: (correction, context) => ask("agent", context, correction) }
    : {},
});
process.send({ ready: worker.id });
