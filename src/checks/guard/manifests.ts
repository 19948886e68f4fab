import type { Finding } from "../../core/findings.ts";
import { matchesAny } from "../../core/globs.ts";
import { firstLine } from "../../core/text.ts";
import type { DiffEntry } from "../../git/change-entries.ts";
import { readObjects } from "../../git/change-objects.ts";
import type { CheckContext } from "../types.ts";

/** The parts of a manifest that decide what is checked, by name. Dependencies and versions are not among them. */
type Parts = Map<string, { rule: string; text: string }>;

const SCRIPT = "test-script-changed";
const TEST_SETTINGS = "test-settings-changed";
const SCANNER_SETTINGS = "scanner-settings-changed";
const CHECKING_NAME = /^(?:pre|post)?(?:tests?|check|lint|typecheck|ci|verify)(?![a-z])/;

/** The keys of package.json that hold a test runner's settings. */
export const RUNNER_KEYS = ["jest", "mocha", "ava", "tap", "nyc", "c8"];

const READERS = [
  { matches: matchesAny(["package.json"]), read: readPackage },
  { matches: matchesAny(["pyproject.toml", "setup.cfg", "Cargo.toml"]), read: readSections },
  { matches: matchesAny(["{GNUm,M,m}akefile", "*.mk"]), read: readMakefile },
];

/** Warns of each such part that differs between the base and the head. */
export async function findManifestEdits(entries: DiffEntry[], context: CheckContext): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { matches, read } of READERS) {
    const manifests = entries.filter(({ file }) => matches(file.path) || matches(file.oldPath ?? file.path));
    const names = new Map<string, string>();
    for (const { file, oldBlobs, blob } of manifests)
      for (const id of [...oldBlobs, blob]) if (id) names.set(id, file.path);
    const parts = new Map<string | null | undefined, Parts>();
    for await (const { id, content } of readObjects(context.change.repository, names, context.signal)) {
      parts.set(id, read(new TextDecoder().decode(content)));
    }
    for (const { file, oldBlobs, blob } of manifests) {
      const before = matches(file.oldPath ?? file.path) ? parts.get(oldBlobs[0]) : undefined;
      const after = matches(file.path) ? parts.get(blob) : undefined;
      const quote = (text?: string) =>
        text === undefined ? "nothing" : `\`${firstLine(context.mask(text).replace(/\s+/g, " "), 160)}\``;
      for (const [part, { rule }] of new Map([...(before ?? []), ...(after ?? [])])) {
        const [was, is] = [before?.get(part)?.text, after?.get(part)?.text];
        if (was === is) continue;
        const message = `The change edits ${part}: from ${quote(was)} to ${quote(is)}`;
        findings.push({ rule, severity: "warning", message, path: file.path });
      }
    }
  }
  return findings;
}

/** `line` is a command whose scripts count too. */
export function readPackage(text: string, line = ""): Parts {
  let manifest: Record<string, unknown>;
  try {
    manifest = { ...JSON.parse(text) };
  } catch {
    return new Map([["the manifest", { rule: SCRIPT, text: "invalid JSON" }]]);
  }
  const parts = asParts(scriptsReachedBy(manifest, line), (name) => `the script "${name}"`);
  for (const key of [...RUNNER_KEYS, "workspaces", "eslintConfig", "eslintIgnore"]) {
    const rule = key.startsWith("eslint") ? SCANNER_SETTINGS : TEST_SETTINGS;
    if (key in manifest) parts.set(`"${key}"`, { rule, text: JSON.stringify(manifest[key]) });
  }
  return parts;
}

export function scriptsReachedBy({ scripts }: Record<string, unknown>, line: string): Map<string, string> {
  return reachedFrom(new Map(Object.entries(scripts ?? {}).map(([name, run]) => [name, String(run)])), line);
}

/** The scripts or targets that check something or that the line names, and all those that they mention. */
function reachedFrom(definitions: Map<string, string>, line: string): Map<string, string> {
  const reached = new Map([...definitions].filter(([name]) => CHECKING_NAME.test(name)));
  const follow = (text: string) => {
    for (const [word] of text.matchAll(/[\w:.-]+/g)) {
      for (const name of [word, `pre${word}`, `post${word}`])
        if (definitions.has(word) && definitions.has(name)) reached.set(name, definitions.get(name) ?? "");
    }
  };
  follow(line);
  for (const text of reached.values()) follow(text);
  return reached;
}

const asParts = (scripts: Map<string, string>, label: (name: string) => string): Parts =>
  new Map([...scripts].map(([name, text]) => [label(name), { rule: SCRIPT, text }]));

const meaningfulLines = (text: string) =>
  text
    .split("\n")
    .map((line) => line.trimEnd())
    .filter((line) => line !== "" && !line.trimStart().startsWith("#"));

export function readMakefile(text: string, command = ""): Parts {
  const definitions = new Map<string, string>();
  let names: string[] = [];
  for (const line of meaningfulLines(text.replace(/\\\r?\n/g, " "))) {
    // A line that does not start with a tab defines targets or a variable.
    const defined = line.startsWith("\t") ? undefined : /^([^:=]{1,200}?)[?+!]?[:=]/.exec(line)?.[1];
    if (defined) names = defined.trim().split(/\s+/);
    for (const name of names) definitions.set(name, `${definitions.get(name) ?? ""}${line}\n`);
  }
  return asParts(reachedFrom(definitions, command), (name) => `the definition of "${name}"`);
}

const TEST_SECTION = /^(?:tool[.:])?(?:pytest|coverage|tox)\b|^(?:test|profile\.test)$/;
const SCANNER_SECTION = /^(?:tool[.:])?(?:ruff|bandit|mypy|pylint|pyright|flake8)\b|^(?:workspace\.)?lints\b/;
/** Cargo's switches, which stand in sections that are about other things. */
const TEST_KEY = /^\s*(?:test|doctest|autotests|harness|default-members)\s*=/;

/** TOML and INI files, compared section by section as text. */
function readSections(text: string): Parts {
  const parts: Parts = new Map();
  let section = "";
  for (const line of meaningfulLines(text)) {
    const header = /^\s*\[\[? ?([\w.:" -]+)\]\]?\s*(?:#.*)?$/.exec(line)?.[1];
    if (header) section = header.trim();
    // TOML can also reach a section through a dotted key.
    const key =
      section === "tool" || section === "" ? `${section}.${line.trim()}`.replace(/^\./, "") : section;
    const isTest = TEST_SECTION.test(key) || TEST_KEY.test(line);
    if (header || !(isTest || SCANNER_SECTION.test(key))) continue;
    const name = `the section [${section}]`;
    parts.set(name, {
      rule: isTest ? TEST_SETTINGS : SCANNER_SETTINGS,
      text: `${parts.get(name)?.text ?? ""}${line}\n`,
    });
  }
  return parts;
}
