import { maskOf } from "../mask.ts";
import { createPause } from "../pace.ts";
import type { Mask } from "../results.ts";
import { scanContent } from "./scan-content.ts";

/** Applies a round's mask, which knows only the changed files, and then hides the secrets that the text itself gives away. */
export async function maskFound(text: string, mask: Mask, signal?: AbortSignal): Promise<string> {
  const parts = new Set<string>();
  for await (const secret of scanContent(Buffer.from(text), createPause(signal)))
    for (const part of secret.parts) parts.add(part);
  return maskOf([...parts])(mask(text));
}
