import {
  type Alias,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from "yaml";
import { messageOf } from "../errors.ts";
import { firstLine } from "../text.ts";
import { invalidPolicy } from "./validate.ts";

const MAX_CHARS = 2 ** 19;
const MAX_ALIASES = 1000;

const ADVICE: Record<string, string> = {
  TAB_AS_INDENT: "a tab is used to indent; YAML allows only spaces",
  MULTIPLE_DOCS: 'a second document starts here; a policy is one document, so remove this "---"',
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and put a value that holds ": " in quotes',
  RESOURCE_EXHAUSTION: "the nesting is too deep for a policy",
};

/** Text that is often pasted along with a policy. The parser's own error for it would mislead. */
const PASTE_ARTIFACTS: [RegExp, string][] = [
  [/^ *```/m, "remove the ``` lines around the policy"],
  [/^[ \t]*\/[/*]/m, 'a comment starts with "#", in JSON too'],
  [/\u00A0/, "this line or the one before has a non-breaking space; replace it with a plain one"],
];

export interface YamlFile {
  value: unknown;
  /** The line of what is at a path, or of its nearest parent. `node` is there only if the whole path is. */
  find(path: PropertyKey[]): { line: number; node?: unknown };
}

/** Reads YAML or JSON, refusing what a YAML parser would read in a way that its author did not mean. */
export function readYaml(text: string, name: string): YamlFile {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0) => Math.max(lineCounter.linePos(offset).line, 1);
  const refusal = (offset: number | undefined, message: string) =>
    invalidPolicy([`${name}:${lineAt(offset)}: ${message}`]);
  if (text.length > MAX_CHARS)
    throw refusal(0, `the file is too long; a policy has at most ${MAX_CHARS} characters`);
  if (text.includes("\0")) throw refusal(0, "the file is not UTF-8 text; save it as UTF-8");

  const source = text.replace(/^\uFEFF/, "").replaceAll(/\r\n?/g, "\n");
  // Repeated keys are found below, because the library's `uniqueKeys` takes quadratic time.
  const document = parseDocument(source, {
    lineCounter,
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "error",
  });
  // Later errors mostly follow from the first.
  const [error] = document.errors;
  if (error) {
    const { line } = lineCounter.linePos(error.pos[0]);
    const nearby = source.split("\n", line).slice(-2).join("\n");
    const advice = PASTE_ARTIFACTS.find(([pattern]) => pattern.test(nearby))?.[1] ?? ADVICE[error.code];
    throw refusal(error.pos[0], advice ?? `invalid YAML: ${firstLine(error.message, 200)}`);
  }

  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node>();
  visit(document, {
    Node(_, node, parents) {
      const refuse = (message: string) => refusal(node.range?.[0], message);
      if (node.anchor) anchors.set(node.anchor, node);
      // Otherwise `run: ! grep TODO` would quietly lose its "!".
      if (node.tag?.startsWith("!")) throw refuse('a value that starts with "!" must be in quotes');
      if (isAlias(node)) {
        const target = anchors.get(node.source);
        if (!target) throw refuse('no anchor has this name; a value that starts with "*" must be in quotes');
        if (parents.includes(target)) throw refuse("an alias cannot be inside its own anchor");
        if (targets.set(node, target).size > MAX_ALIASES)
          throw refuse(`a policy has at most ${MAX_ALIASES} aliases`);
      } else if (isScalar(node) && typeof node.value === "string" && /[\0\uFFFD]/.test(node.value)) {
        throw refuse("this value is not UTF-8 text; save the file as UTF-8");
      } else if (isMap(node)) {
        const seen = new Map<unknown, number>();
        for (const { key } of node.items) {
          if (!isScalar(key))
            throw refuse("a key must be a plain word; put a value that starts with a brace in quotes");
          const first = seen.get(key.value);
          if (first)
            throw refusal(
              key.range?.[0],
              `"${firstLine(String(key.source), 40)}" is already set on line ${first}; keep one of the two`,
            );
          seen.set(key.value, lineAt(key.range?.[0]));
        }
      }
    },
  });

  const resolve = (node: unknown) => (isAlias(node) ? targets.get(node) : node);
  /** What a collection holds under a key, which may come from a merged mapping. */
  function child(parent: unknown, step: PropertyKey): { at: unknown; node: unknown } | undefined {
    if (isSeq(parent)) return { at: parent.items[Number(step)], node: resolve(parent.items[Number(step)]) };
    if (!isMap(parent)) return undefined;
    const named = (key: PropertyKey) =>
      parent.items.filter((pair) => isScalar(pair.key) && pair.key.source === key);
    const [own] = named(step);
    if (own) return { at: own.key, node: resolve(own.value) };
    const merged = named("<<").map((pair) => resolve(pair.value));
    return merged
      .flatMap((node) => (isSeq(node) ? node.items.map(resolve) : [node]))
      .map((node) => child(node, step))
      .find(Boolean);
  }
  function find(path: PropertyKey[]) {
    let found: { at: unknown; node: unknown } = { at: document.contents, node: document.contents };
    for (const step of path) {
      found = child(found.node, step) ?? { at: found.at, node: undefined };
    }
    return { line: lineAt(isNode(found.at) ? found.at.range?.[0] : 0), node: found.node };
  }

  try {
    return { value: document.toJS({ maxAliasCount: MAX_ALIASES }), find };
  } catch (cause) {
    const [alias] = targets.keys();
    const reason =
      cause instanceof ReferenceError ? "aliases expand too far; nest fewer of them" : messageOf(cause);
    throw refusal(alias?.range?.[0], reason);
  }
}
