// A secret with no known format is guessed in two steps. The first finds candidates: values that stand where a secret
// would, by their name or by their place. The second judges each value alone, and knows nothing of any syntax.
import type { Match } from "../match.ts";
import { judgeValue } from "./judge.ts";
import { findNamed } from "./named.ts";
import { findPlaced } from "./placed.ts";

export function guessSecrets(text: string): Match[] {
  const found = new Map<number, Match>();
  for (const candidate of [...findPlaced(text), ...findNamed(text)]) {
    const { index, value, rule = "hard-coded-secret", withContext } = candidate;
    const confidence = found.get(index)?.confidence === "likely" ? undefined : judgeValue(candidate);
    // A short password is hidden only in its context: elsewhere the same letters are likely an ordinary word.
    const parts = [value.length < 8 && withContext ? withContext : value];
    if (confidence) found.set(index, { rule, index, value, parts, confidence });
  }
  // Rust keeps its tests at the end of a source file, and tests are full of made-up secrets.
  const testsAt = found.size > 0 ? text.search(/^[ \t]*#\[(?:\w+::)?test\]|^mod tests? \{/m) : -1;
  for (const match of found.values())
    if (testsAt >= 0 && match.index > testsAt) match.confidence = "possible";
  return [...found.values()];
}
