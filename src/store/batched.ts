const MAX_BATCH = 500;

/**
 * Turns a query for many into a call for one. What arrives while a query is in flight goes
 * into the next, with no timer, so a lone call is as quick as it would be without this.
 */
export function batched<Item, Result>(
  query: (items: Item[]) => Promise<Result[]>,
): (item: Item) => Promise<Result> {
  const waiting: { item: Item; resolve: (result: Result) => void; reject: (error: unknown) => void }[] = [];
  let running = false;

  async function drain(): Promise<void> {
    while (waiting.length > 0) {
      const calls = waiting.splice(0, MAX_BATCH);
      try {
        const results = await query(calls.map(({ item }) => item));
        for (const [index, { resolve }] of calls.entries()) resolve(results[index] as Result);
      } catch (error) {
        for (const { reject } of calls) reject(error);
      }
    }
    running = false;
  }

  return (item) =>
    new Promise((resolve, reject) => {
      waiting.push({ item, resolve, reject });
      if (!running) process.nextTick(() => void drain());
      running = true;
    });
}
