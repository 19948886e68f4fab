import type { Candidate, Role } from "./candidate.ts";
import { QUOTE, readLiteral } from "./literal.ts";
import { NAME_PART, roleOf } from "./names.ts";

const MAX_NAME_CHARS = 80;

const GAP = String.raw`[ \t]{0,60}`;
const SPACE = String.raw`\s{0,120}`;
/** The end of a name that is itself a string, or an index. */
const CLOSE = String.raw`${QUOTE}?\]?`;
const TYPE = String.raw`(?:\??:${GAP}[\w&.<>[\]?' |;]{3,30}?(?= +=|=["'])| (?:As )?[sS]tring|\[\d{0,4}\])?`;
const OPERATOR = String.raw`(?:[=!]==?|[:?]=|=>|(?:\|\||\?\?)=|<-|=|:(?!-)|\bto\b)`;
/** A value on the next line is indented. YAML's blocks and a shell's continued lines say so first. */
const NEXT_LINE = String.raw`(?:(?:[(\\]|[|>][-+]?)?${GAP}\r?\n[ \t]{1,60})?`;
/** As in `SecretStr(` or `[]byte(`, and `getenv("NAME", `. */
const WRAPPER = String.raw`(?:new )?[\w.:&[\]]{1,50}\(${SPACE}(?:["'][\w.-]{1,60}["'],${SPACE})?`;
const ATTRIBUTES = String.raw`(?: (?!value=)[\w:-]{1,30}="[^"]{0,60}"){0,3}`;
const VALUE_WORD = String.raw`(?:(?:[pP]arameter|default|current)?[vV]alue|[dD]efault|string|secret-string|body)`;
const OTHERWISE = String.raw`(?:\|\||\?[?:]|or |\{|\| ?default\(|\.(?:unwrap_or|orElse|getOrElse|or)\w*\((?:\|_?\|)?)`;

/** What may stand between a name and its value. `mayLackQuotes` is set where files and commands allow that. */
const LINKS = [
  // name = value, in any language or file of settings
  link(`${CLOSE}${TYPE}${GAP}${OPERATOR}${GAP}${NEXT_LINE}`, true),
  link(`${CLOSE}${TYPE}${GAP}${OPERATOR}${GAP}${NEXT_LINE}${WRAPPER}`),
  // ${NAME:-value}, and env.NAME || "value"
  link(":[-=]", true),
  link(String.raw`["'\])]{0,3}(?:${GAP}[=:]${GAP}[\w.:()[\]"'$]{1,80})?${SPACE}${OTHERWISE}${GAP}`),
  // put("name", "value"), and setName("value")
  link(`${QUOTE},${SPACE}(?:default(?:Value)?${GAP}[=:]${GAP})?`),
  link(String.raw`(?:\.equals)?\(${SPACE}`),
  // <name>value</name>
  link(String.raw`["']?${ATTRIBUTES}>${SPACE}(?:<!\[CDATA\[)?(?=[^\s<]{1,2000}\s{0,120}</)`, true),
  // A pair of a name and a value: in XML, YAML, JSON or on a command line.
  link(
    String.raw`${CLOSE}${ATTRIBUTES}(?:</\w{1,20}>|[,>;]|: ?\{)?\s{0,120}(?:\\\s{1,60})?(?:<|--?|${QUOTE})?${VALUE_WORD}${QUOTE}?${GAP}[=:> ]${GAP}`,
    true,
  ),
  // A declared variable's default
  link(
    String.raw`(?:" \{|:)\r?\n(?:[ \t]{1,60}\w{1,30}${GAP}[=:].{0,200}\r?\n){1,4}?${GAP}${VALUE_WORD}${GAP}[=:]${GAP}`,
    true,
  ),
  // A directive, an option, or SQL's IDENTIFIED BY
  link(String.raw`[ \t]{1,60}(?:is |(?:WITH \w{1,30} )?BY |by )?`, true),
];

function link(source: string, mayLackQuotes = false) {
  return { pattern: new RegExp(source, "y"), mayLackQuotes };
}

/** A call such as getSecret("name") is given the secret's name. */
const LOOKUP = /(?:^|\.)(?:get|read|load|fetch|find|lookup|resolve|access|delete)[A-Z_]\w*$/i;

/** As in checksum/secret, an ARN's :secret:, the type AWS::ApiGateway::ApiKey, and the token of a public badge. */
const PART_OF_OTHER_NAME = /checksum\/$|\barn:\S*:$|["'][\w:]+::$|(?:\.svg|badge[^\s?]*)\?(?:\S*&)?$/;

const IS_IN_NAME = Uint8Array.from({ length: 128 }, (_, code) =>
  Number(/[\w.-]/.test(String.fromCharCode(code))),
);

/** The values that are given to a secret's name. */
export function findNamed(text: string): Candidate[] {
  const candidates: Candidate[] = [];
  const isInName = (at: number) => IS_IN_NAME[text.charCodeAt(at)] === 1;
  NAME_PART.lastIndex = 0;
  for (let part; (part = NAME_PART.exec(text));) {
    let [start, end] = [part.index, part.index];
    while (isInName(start - 1) && part.index - start < MAX_NAME_CHARS) start--;
    while (isInName(end)) end++;
    NAME_PART.lastIndex = end;
    if (end - start < 2 * MAX_NAME_CHARS) candidates.push(...readValues(text, start, end));
  }
  return candidates;
}

/** The text before a name may say more: a query or a section on signing makes a plain `key` a secret. */
function roleIn(text: string, name: string, start: number): Role | undefined {
  const textBefore = (chars: number) => text.slice(Math.max(0, start - chars), start);
  if (/[/:?&]/.test(text[start - 1] ?? "") && PART_OF_OTHER_NAME.test(textBefore(100))) return undefined;
  // A file's name, as in a list of checksums.
  if (text[start - 1] === "/" && name.endsWith(".key")) return undefined;
  if (name.toLowerCase() !== "key") return roleOf(name);
  const isSecret = /[?&]$|\b(?:jwt|encryption|signing|api)\W?:/i.test(textBefore(160));
  return isSecret ? "key" : undefined;
}

function readValues(text: string, start: number, nameEnd: number): Candidate[] {
  const name = text.slice(start, nameEnd).replace(/\.equals$/, "");
  const end = start + name.length;
  const before = text[start - 1] ?? "\n";
  const role = roleIn(text, name, start);
  if (!role || (text[end] === "(" && ((role === "key" && /key$/i.test(name)) || LOOKUP.test(name))))
    return [];
  // As in a connection string, a query, a shell's variable or an element.
  const isSetting = /^[;?&"'{<]/.test(before) && !/^[:=][ \t]|^[ \t]/.test(text.slice(end, end + 2));
  return LINKS.flatMap(({ pattern, mayLackQuotes }) => {
    pattern.lastIndex = end;
    const literal = pattern.test(text) && readLiteral(text, pattern.lastIndex, mayLackQuotes);
    if (!literal) return [];
    const { value, index, isQuoted } = literal;
    // As in `#define initSecret initSecret_sse2`.
    if (name.length > 8 && value.includes(name)) return [];
    if (!isQuoted && /^[\da-f]{40}$/.test(value) && isInListItem(text, start)) return [];
    const after = isQuoted ? "" : text.slice(index + value.length, index + value.length + 2);
    const isInSentence = /^ [a-z]/.test(after) && text.slice(end, index) === " " && !name.startsWith("-");
    return { value, index, role, mayBeCode: isInSentence || (!isSetting && /^(?:[,;)\]}]|<\w)/.test(after)) };
  });
}

/** A changelog's items end in the ids of their commits. */
const isInListItem = (text: string, at: number) =>
  /(?:^|\n) *[-*] [A-Z]\w+:? \w+ .*$/.test(text.slice(Math.max(0, at - 200), at));
