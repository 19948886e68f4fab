import { or, type SQL, sql, type SQLWrapper } from "drizzle-orm";
import { tasks } from "../../db/schema.ts";

/** The text is part of the task's id, branch or description, or the start of its head, landed or rejected commit. */
export function matchesSearch(search: string): SQL | undefined {
  const pattern = inAnyCase(search);
  const contains = (text: SQLWrapper) => sql`(${text}) ~ ${pattern}`;
  const starts = (commit: SQLWrapper) => sql`(${commit}) ~ ${`^${pattern}`}`;
  return or(
    ...[tasks.taskId, tasks.branch, tasks.description].map((column) => contains(column)),
    starts(tasks.head),
    starts(sql`${tasks.roundState}->>'landedAs'`),
    sql`exists (select from jsonb_array_elements(${tasks.state}->'rejections') rejection
      where ${starts(sql`rejection->>'head'`)})`,
  );
}

/** A regular expression for exactly this text. ILIKE would fold only ASCII in the C locale, which the embedded server has. */
function inAnyCase(text: string): string {
  // Postgres text cannot hold a NUL or half a surrogate pair. Both are stored as the replacement character.
  const stored = text.toWellFormed().replaceAll("\0", "\uFFFD");
  return stored.replaceAll(/./gsu, (char) => {
    const cases = new Set(
      [char, char.toLowerCase(), char.toUpperCase()].filter((form) => form.length === char.length),
    );
    if (cases.size > 1) return `[${[...cases].join("")}]`;
    return /[$()*+.?[\\\]^{|}]/.test(char) ? `\\${char}` : char;
  });
}
