/** A quote, also as it is written inside another string. */
export const QUOTE = String.raw`(?:\\{0,3}["'\x60]|&quot;)`;

const QUOTED = new RegExp(
  String.raw`(?:[bruf]{1,2}|[LN@$])?(?<quote>${QUOTE})(?:\k<quote>{2}\s{0,40})?(?<value>[^\s"'\x60\\]{4,2000}?)(?:\\n|\s{0,40}(?=\k<quote>{3}))?\k<quote>`,
  "dy",
);
const UNQUOTED = /[^\s"'`\\()[\]{}<>,;|]{4,600}/y;
/** Anything else after a value with no quotes makes it a call, an index or a part of something longer. */
const END = /^[\s"'`\\)\]}<,;]?$/;

export interface Literal {
  value: string;
  index: number;
  isQuoted: boolean;
}

/** Reads the string that starts at an index. No secret here holds a space. */
export function readLiteral(text: string, at: number, mayLackQuotes: boolean): Literal | undefined {
  QUOTED.lastIndex = UNQUOTED.lastIndex = at;
  const quoted = QUOTED.exec(text)?.indices?.groups?.value;
  if (quoted) return { value: text.slice(...quoted), index: quoted[0], isQuoted: true };
  const value = mayLackQuotes ? UNQUOTED.exec(text)?.[0] : undefined;
  if (!value || !END.test(text.charAt(UNQUOTED.lastIndex))) return undefined;
  // In a URL's query or a shell line, what comes next ends the value.
  return { value: value.replace(/&(?:&|amp$|[\w-]+=).*/, ""), index: at, isQuoted: false };
}
