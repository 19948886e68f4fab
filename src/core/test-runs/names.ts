/** A test's own name, without its file, module and suites. */
export const leafOf = (name: string): string => name.split(/ [>›] |::/).at(-1) ?? name;

/** A name without what differs from one run to the next: ids, addresses and numbers. */
export const shapeOf = (name: string): string =>
  name.replace(/\/tmp\/\S+|\b0x[\da-f]+|\b[\da-f-]{8,}\b|\d+/gi, "0");

export const exactly = (name: string): string => name;

/** Pairs off the names of two lists, by each way of comparing in turn, and returns what is left of each. */
export function unpaired(
  left: string[],
  right: string[],
  ways: ((name: string) => string)[],
): [left: string[], right: string[]] {
  for (const keyOf of ways) [left, right] = [without(left, right, keyOf), without(right, left, keyOf)];
  return [left, right];
}

function without(names: string[], others: string[], keyOf: (name: string) => string): string[] {
  const counts = new Map<string, number>();
  for (const key of others.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return names.filter((name) => {
    const left = counts.get(keyOf(name)) ?? 0;
    counts.set(keyOf(name), left - 1);
    return left <= 0;
  });
}

const MAX_LISTED = 20;

export function listNames(names: string[]): string {
  const more = names.length > MAX_LISTED ? [`and ${names.length - MAX_LISTED} more`] : [];
  return [...names.slice(0, MAX_LISTED), ...more].join(", ");
}
