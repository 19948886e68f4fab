import { z } from "zod";
import { idSchema } from "../../../src/core/names.ts";
import { landingFunctionsOf } from "../../../src/core/routes.ts";
import { claimQueue, Displaced, landJobOf, releaseQueue } from "../../../src/store/landing.ts";
import { listProjects } from "../../../src/store/rules.ts";
import type { RunningJob } from "../../running-job.ts";

const dataSchema = z.object({
  projectId: idSchema,
  base: z.string(),
  functions: z.array(z.string()).default([]),
});

/** Serves one landing queue until it is empty or paused. Returns the seconds after which it must be served again. */
export async function serveLandingQueue(job: RunningJob): Promise<number | undefined> {
  const { services, workerId } = job.context;
  const { store } = services;
  const { functions, ...key } = dataSchema.parse(job.claimed.data);
  const rules = (await listProjects(store, key.projectId))[0]?.rules;
  if (!rules) return undefined;
  // The next try may reach a worker that knows the policy.
  if (rules.unreadable) return 5;
  if (String(functions) !== String(landingFunctionsOf(rules.policy))) {
    await store.db.transaction((tx) => store.queue.enqueue(tx, [landJobOf(key, rules.policy)]));
    return undefined;
  }

  const [{ Lander }, { QueueWriter }] = await Promise.all([
    import("./lander.ts"),
    import("./queue-writer.ts"),
  ]);
  const holder = { ...key, jobId: job.claimed.id };
  const queue = new QueueWriter(job, holder, await claimQueue(store.db, holder, workerId));
  try {
    return await new Lander(job, rules, queue).serve();
  } catch (error) {
    // The other job may be a frozen worker's, which is about to be stopped. If ours was taken over, it is not queued again.
    if (error instanceof Displaced) return 1;
    throw error;
  } finally {
    await job.persist(() => releaseQueue(store.db, holder));
  }
}
