import { EMPTY_CHECKS, EMPTY_POLICY, expectPass, loadLibrary, scratch } from "../harness.ts";

export async function open(databaseUrl, slots) {
  const fleet = await (await loadLibrary()).connect({ databaseUrl, home: scratch() });
  await fleet.setProject({ id: "bench", policy: EMPTY_POLICY });
  await fleet.startWorker({ concurrency: slots, checks: EMPTY_CHECKS });
  return {
    async submit(taskId) {
      await fleet.submit({ projectId: "bench", taskId, head: "v1" });
      return { passed: fleet.wait({ projectId: "bench", taskId }).then(expectPass) };
    },
    close: () => fleet.close(),
  };
}
