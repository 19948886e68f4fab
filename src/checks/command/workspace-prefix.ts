/** What pnpm, bun, turbo and yarn put before each line when they run a script in several workspaces. */
const PREFIX = /^(?:[\w@./-]{1,100}[ :](?:test|spec|unit)[\w:-]{0,40}|\[[\w@./-]{1,100}\]):(?: |$)/;

export function splitPrefix(line: string): [prefix: string, rest: string] {
  const prefix = PREFIX.exec(line)?.[0] ?? "";
  return [prefix.trimEnd(), line.slice(prefix.length)];
}
