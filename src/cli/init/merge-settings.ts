// Adds to a settings file and keeps the rest of it, comments included. What the user has set is never replaced.
import * as jsonc from "jsonc-parser";
import { parse as parseToml } from "smol-toml";

/** Takes a file's text, which is empty if there is no file, and returns the new text. Throws if it cannot be merged. */
export type Edit = (text: string) => string;

/** A property's value, or an item of a list. */
type Addition = { value: unknown } | { item: unknown; isThere: (item: unknown) => boolean };

export function addToJson(path: string[], addition: Addition): Edit {
  return (given) => {
    const text = given.trim() ? given : "{}\n";
    const errors: jsonc.ParseError[] = [];
    const root = jsonc.parseTree(text, errors, { allowTrailingComma: true });
    if (errors[0] || !root) {
      const line = text.slice(0, errors[0]?.offset).split("\n").length;
      throw new Error(`line ${line} is not valid JSON`);
    }
    const nodes = [root, ...path.map((_, depth) => jsonc.findNodeAtLocation(root, path.slice(0, depth + 1)))];
    const found = nodes.pop();
    const odd = nodes.findIndex((node) => node && node.type !== "object");
    if (odd >= 0) throw new Error(`${path.slice(0, odd).join(".") || "it"} is not a JSON object`);

    const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
    const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length };
    const set = (at: jsonc.JSONPath, value: unknown) =>
      jsonc.applyEdits(text, jsonc.modify(text, at, value, { formattingOptions }));
    if ("value" in addition) return found ? text : set(path, addition.value);
    if (found && found.type !== "array") throw new Error(`${path.join(".")} is not a list`);
    const isThere = found?.children?.some((child) => addition.isThere(jsonc.getNodeValue(child)));
    return isThere ? text : set([...path, -1], addition.item);
  };
}

/** `table` is the text of the table `parent.name`. */
export function addToToml(parent: string, name: string, table: string): Edit {
  return (text) => {
    if (name in Object(parseToml(text)[parent])) return text;
    const newline = text.includes("\r\n") ? "\r\n" : "\n";
    const gap = text.trim() ? (text.endsWith("\n") ? "\n" : "\n\n") : "";
    const merged = text + `${gap}${table}`.replaceAll("\n", newline);
    try {
      parseToml(merged);
    } catch {
      throw new Error(
        `${parent} is not a table that can take another. Write its entries as [${parent}.NAME]`,
      );
    }
    return merged;
  };
}
