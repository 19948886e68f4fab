import { posix } from "node:path";
import { unescape } from "node:querystring";
import type { Finding } from "../../core/findings.ts";
import { listFiles } from "../../git/trees.ts";
import type { CheckContext } from "../types.ts";

export type SourceLocation = Pick<Finding, "path" | "line">;

/** `a.js:3`, Python's `"a.py", line 3` and TypeScript's `a.ts(3,1)`. */
const MENTION = /(?<![^\s("'=])([^\s("'=]+\.\w+)(?::|", line |\()([1-9]\d{0,8})/g;

/** Rewrites the checkout's absolute paths as paths in the repository, which mean the same to the agent. */
export function relativise(text: string, root: string): string {
  return text
    .replaceAll(`${encodeURI(`file://${root}`)}/`, "")
    .replaceAll(`file://${root}/`, "")
    .replaceAll(`${root}/`, "");
}

/** Finds the repository's files in what a tool wrote about them. */
export async function indexFiles({ change, signal }: CheckContext, commit: string) {
  const byName = new Map<string, string[]>();
  for (const path of await listFiles(change.repository, commit, signal)) {
    const name = posix.basename(path);
    if (!byName.get(name)?.push(path)) byName.set(name, [path]);
  }

  /** A tool may run in a subfolder, so the end of a path is enough if only one file has it. */
  function fileOf(written: string | undefined): string | undefined {
    if (!written) return undefined;
    const path = posix.normalize(written);
    const named = byName.get(posix.basename(path)) ?? [];
    if (named.includes(path)) return path;
    const ending = named.filter((candidate) => candidate.endsWith(`/${path}`));
    return ending.length === 1 ? ending[0] : undefined;
  }

  /** The file of a dotted name such as `tests.test_cart.TestCart` or `com.shop.CartTest`. */
  function moduleOf(dotted = ""): string | undefined {
    const parts = dotted.slice(0, 500).split(".");
    for (let length = parts.length; length > 0; length--) {
      const stem = parts.slice(0, length).join("/");
      const file = ["py", "java", "kt"].map((extension) => fileOf(`${stem}.${extension}`)).find(Boolean);
      if (file) return file;
    }
    return undefined;
  }

  /** The first place in the repository that the text mentions; with `within`, the first in that file. */
  function mentionedIn(text: string, within?: string): SourceLocation | undefined {
    if (within) {
      // By the file's own name, since MENTION stops at spaces.
      const name = posix
        .basename(within)
        .replaceAll(/[^\w\s]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
      const mention = new RegExp(`(?<![\\w.-])${name}(?::|", line )([1-9]\\d{0,8})`, "u");
      // Node's stack frames name a module by its URL.
      const line = (mention.exec(text) ?? mention.exec(unescape(text)))?.[1];
      return line ? { path: within, line: Number(line) } : undefined;
    }
    for (const [, written, line] of text.matchAll(MENTION)) {
      const path = fileOf(written) ?? fileOf(unescape(written ?? ""));
      if (path) return { path, line: Number(line) };
    }
    return undefined;
  }

  return { fileOf, moduleOf, mentionedIn };
}
export type FileIndex = Awaited<ReturnType<typeof indexFiles>>;
