// Examples in documentation run as tests, and sit beside the code. Each belongs to the item that it describes.

interface DocSyntax {
  /** Matches an item's documentation as the group `doc`, and names the item as `item`. */
  pattern: RegExp;
  example: string;
}

export const RUST_DOCS: DocSyntax = {
  pattern:
    /(?<doc>(?:^[ \t]*\/\/[/!].*\r?\n)+)(?=(?:[ \t]*#\[.*\r?\n)*(?:.*?\b(?<item>(?:fn|struct|enum|trait|mod|type|macro_rules!) \w+))?)/dgm,
  example: "```",
};

export const PYTHON_DOCS: DocSyntax = {
  pattern: /(?:^[ \t]*(?:async )?(?<item>(?:def|class) \w+)|(?<doc>"""[^]*?"""))/dgm,
  example: ">>>",
};

/** Each item's documentation, by the item's name and its place among items of that name. */
function findDocs(text: string, { pattern }: DocSyntax): Map<string, [start: number, end: number]> {
  const docs = new Map<string, [number, number]>();
  const counts = new Map<string, number>();
  let name = "";
  for (const { groups, indices } of text.matchAll(pattern)) {
    name = groups?.item ?? name;
    const range = indices?.groups?.doc;
    if (!range) continue;
    counts.set(name, (counts.get(name) ?? 0) + 1);
    docs.set(`${name} ${counts.get(name)}`, range);
    name = "";
  }
  return docs;
}

/** The change's text, in which every item whose documentation had an example on the base has that documentation again. */
export function restoreExamples(base: string, change: string, syntax: DocSyntax): string {
  const before = findDocs(base, syntax);
  const nameOf = (key: string) => key.slice(0, key.lastIndexOf(" "));
  const after = findDocs(change, syntax);
  // Where items of one name came or went, their order no longer says which is which.
  const moved = new Set(
    [...before.keys(), ...after.keys()].filter((key) => before.has(key) !== after.has(key)).map(nameOf),
  );
  let [text, at] = ["", 0];
  for (const [key, [start, end]] of after) {
    const doc = base.slice(...(before.get(key) ?? [0, 0]));
    if (!doc.includes(syntax.example) || moved.has(nameOf(key))) continue;
    text += change.slice(at, start) + doc;
    at = end;
  }
  return text + change.slice(at);
}
