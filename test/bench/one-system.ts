// Measures one system in a process of its own: node one-system.ts NAME SLOTS DATABASE_URL
import { setTimeout as sleep } from "node:timers/promises";
import { inParallel, median, sample, timeMs } from "./harness.ts";

const SUBMITTERS = 32;
const RUN_SECONDS = 6;

const [name, slots, url] = process.argv.slice(2);
const system = await (await import(`./systems/${name}.ts`)).open(url, Number(slots));
let ids = 0;
const submit = () => system.submit(`task-${ids++}`);
const submitAndWait = async () => (await submit()).passed;

async function oneAtATime(count) {
  return count / ((await timeMs(() => inParallel(SUBMITTERS, count, submitAndWait))) / 1000);
}

async function allAtOnce(count) {
  const passes = [];
  const run = () =>
    inParallel(SUBMITTERS, count, async () => passes.push((await submit()).passed)).then(() =>
      Promise.all(passes),
    );
  return count / ((await timeMs(run)) / 1000);
}

// The warm-up also sizes the runs, so that every system is measured for about as long.
await oneAtATime(500);
const count = Math.round((await oneAtATime(1000)) * RUN_SECONDS);
const result = { closed: await oneAtATime(count), open: await allAtOnce(count) };
// An uneven pause, so that no poll is always just hit or just missed.
result.latencyMs = median(
  await sample(150, (index) => sleep(20 + (index % 11)).then(() => timeMs(submitAndWait))),
);
await system.close();
console.log(JSON.stringify(result));
process.exit();
