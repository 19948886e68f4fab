/** What a well-known scanner does that its report does not say, or says in a way of its own. */
export interface Habits {
  /** The first word of its name in a report, in lower case. */
  name: string;
  /** Comments that make it leave a finding out of its report. */
  hidingComments?: {
    pattern: RegExp;
    /** Globs of the files in which it obeys them. */
    files: string[];
    /** Matches a command under which it reports such findings after all. */
    unlessRunWith?: RegExp;
  };
  /** Rules by which it reports that it could not read a file. */
  unparsedRules?: string[];
  /** Captures the file that a notification's text is about. */
  fileInNotice?: RegExp;
  /** It calls a run unsuccessful for one file that it cannot parse, but has still scanned the others. */
  carriesOn?: boolean;
}

const HABITS: Habits[] = [
  {
    name: "semgrep",
    fileInNotice: /^[^\n]*? (?:when running \S+ on|at line) (.+?)(?::\d+)?:(?:\n|$)/,
  },
  {
    name: "eslint",
    // It reports what `eslint-disable` hides, but not what a comment that sets a rule's level does.
    hidingComments: {
      pattern: /\/\*\s*eslint(?:\s|$)|^eslint\s+\S+\s*:/,
      files: ["*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}"],
      unlessRunWith: /\s--no-inline-config(?!\S)/,
    },
    carriesOn: true,
  },
  {
    name: "gosec",
    hidingComments: {
      pattern: /#nosec|\/\/gosec:disable/,
      files: ["*.go"],
      // `-track-suppressions` will not do: printing a text report drops what it tracked from the SARIF too.
      unlessRunWith: /\s--?nosec(?:=true)?(?!\S)/,
    },
  },
  {
    name: "gitleaks",
    hidingComments: {
      pattern: /gitleaks:allow/,
      files: ["*"],
      unlessRunWith: /\s--ignore-gitleaks-allow(?!\S)/,
    },
  },
  {
    name: "ruff",
    hidingComments: {
      pattern: /#\s*(?:(?:ruff|flake8)\s*:\s*)?noqa|#\s*ruff\s*:\s*(?:disable|ignore|file-ignore)/i,
      files: ["*.{py,pyi,ipynb}"],
      unlessRunWith: /\s--ignore-noqa(?!\S)/,
    },
    unparsedRules: ["invalid-syntax", "E999", "E902"],
  },
  {
    name: "bandit",
    hidingComments: { pattern: /#\s*nosec/, files: ["*.{py,pyw}"], unlessRunWith: /\s--ignore-nosec(?!\S)/ },
  },
  {
    name: "trivy",
    hidingComments: { pattern: /\b(?:trivy|tfsec):\S{0,200}ignore:/, files: ["!*.{md,rst,txt}"] },
  },
];

export function habitsOf(toolName: string | null | undefined): Habits | undefined {
  const [word] = (toolName ?? "").toLowerCase().split(" ");
  return HABITS.find(({ name }) => name === word);
}
