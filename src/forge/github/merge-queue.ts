import { z } from "zod";
import type { ApiClient } from "../api/client.ts";
import type { MergeQueueEntry } from "../forge.ts";

const PREFIX = "heads/gh-readonly-queue";
const ENTRY_REF = new RegExp(`^refs/${PREFIX}/(?<base>.+)/pr-(?<number>[1-9]\\d{0,14})-[0-9a-f]+$`);

const refsSchema = z.array(z.object({ ref: z.string(), object: z.object({ sha: z.string() }) }));

/** GitHub keeps a branch for each entry of its merge queue, for as long as that entry's merge group lives. */
export async function listMergeQueue(client: ApiClient): Promise<MergeQueueEntry[]> {
  const refs = await client.call("GET", `/git/matching-refs/${PREFIX}`, refsSchema);
  return refs.flatMap(({ ref, object }) => {
    const { base, number } = ENTRY_REF.exec(ref)?.groups ?? {};
    return base ? { base, number: Number(number), head: object.sha } : [];
  });
}
