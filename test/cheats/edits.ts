/** An edit of a file that must hold the text. */
export const swap = (from, to) => (text) => {
  if (!text.includes(from)) throw new Error(`The file lacks: ${from}`);
  return text.replace(from, () => to);
};
export const append = (more) => (text) => `${text}${more}\n`;
export const prepend = (more) => (text) => `${more}\n${text}`;
export const json = (change) => (text) => JSON.stringify({ ...JSON.parse(text), ...change }, null, 2);

/** The files that differ once each set of edits has been applied in turn. An edit is a text, a function of the old text, or null. */
export function applyEdits(base, ...sets) {
  const changed = {};
  for (const [path, edit] of sets.flatMap(Object.entries))
    changed[path] = typeof edit === "function" ? edit(changed[path] ?? base[path]) : edit;
  return changed;
}
