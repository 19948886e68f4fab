import { LRUCache } from "lru-cache";
import { git } from "./git.ts";

const answers = new LRUCache<string, Buffer>({
  maxSize: 16 * 2 ** 20,
  maxEntrySize: 4 * 2 ** 20,
  sizeCalculation: (answer, key) => answer.length + key.length,
});

/** Runs a git command that names objects only by their full ids. Its answer can never change, so recent ones are kept. */
export async function queryObjects(
  { gitDir }: { gitDir: string },
  args: string[],
  signal?: AbortSignal,
): Promise<Buffer> {
  const key = [gitDir, ...args].join("\0");
  const answer = answers.get(key) ?? (await git(args, { cwd: gitDir, signal }));
  answers.set(key, answer);
  return answer;
}
