/**
 * What a base's reflog and commits say. `tips` are its tips in order, and `foreign` the commits that someone else
 * pushed. Every other tip but the first is ours.
 */
export function traceBase({ tips, commits, foreign }) {
  const known = new Map([["", {}]]);
  /** A commit's files, as blob ids by name. */
  function filesOf(id) {
    if (!known.has(id)) {
      const entries = Object.entries({ ...filesOf(commits[id].parent), ...commits[id].diff });
      known.set(id, Object.fromEntries(entries.filter(([, blob]) => blob !== null)));
    }
    return known.get(id);
  }

  /** A commit and its first parents, the oldest first. */
  function lineOf(id) {
    const line = [];
    for (; id; id = commits[id].parent) line.push(id);
    return line.toReversed();
  }

  const reached = new Set(lineOf(tips[0]));
  /** Each commit of ours that the base has ever held, with the place in `tips` at which it arrived. */
  const landings = [];
  for (const [place, tip] of tips.entries()) {
    for (const commit of lineOf(tip).filter((id) => !reached.has(id))) {
      reached.add(commit);
      if (!foreign.includes(commit)) landings.push({ commit, place, ...commits[commit] });
    }
  }
  const held = new Set(lineOf(tips.at(-1)));
  const ourTips = tips.slice(1).filter((tip) => !foreign.includes(tip));
  return { tips, commits, foreign, ourTips, landings, held, filesOf };
}
