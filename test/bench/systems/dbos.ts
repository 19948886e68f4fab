import { DBOS } from "@dbos-inc/dbos-sdk";

/** One queued workflow of two durable steps. Its end is told in memory, which spares DBOS its result polling. */
export async function open(systemDatabaseUrl, slots) {
  const waiting = new Map();
  async function gates(id) {
    await DBOS.runStep(async () => "passed", { name: "qa" });
    await DBOS.runStep(async () => "passed", { name: "secops" });
    waiting.get(id)();
  }
  const workflow = DBOS.registerWorkflow(gates, { name: "gates" });
  DBOS.setConfig({ name: "bench", systemDatabaseUrl, systemDatabasePoolSize: 25, logLevel: "error" });
  await DBOS.launch();
  await DBOS.registerQueue("gates", { workerConcurrency: slots, minPollingIntervalMs: 10 });
  return {
    async submit(id) {
      const passed = new Promise((resolve) => waiting.set(id, resolve));
      await DBOS.startWorkflow(workflow, { queueName: "gates", workflowID: id })(id);
      return { passed };
    },
    close: () => DBOS.shutdown(),
  };
}
