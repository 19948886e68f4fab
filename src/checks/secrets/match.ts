/** What a rule found in a text. */
export interface Match {
  rule: string;
  /** Where in the text it starts. */
  index: number;
  /** What tells it from other secrets, however it is quoted or wrapped. */
  value: string;
  /** The stretches of the text to hide. */
  parts: string[];
  /** `certain`: a known format. `likely`: it looks random and is named as a secret. `possible`: only the name says so. */
  confidence: "certain" | "likely" | "possible";
}

/** The last two are from the standards for basic authentication and WebSockets. */
const PLACEHOLDER =
  /example|placeholder|change[-_]?(?:me|it|this)|your[-_]|redacted|dummy|sample|fake|xxxx|\*\*\*|\.\.\.|0{8}|12345678|abcdefg|abcd.?1234|a1b2c3|1a2b3c|0102030405|^QWxhZGRpbjpvcGVu|^258EAFA5-E914/i;
const TEMPLATE =
  /^[$%@][A-Za-z_]+\d?$|^[$@][A-Z_][A-Z\d_]*$|^\$[a-z_][a-z\d_]*$|[$#%]\{\w|\$\(\w|%\(\w+\)|\{\{|\{\w*\}|^[<{[].*[>}\]]$|^%\w+%$|^__\w+__$|^@[\w.]+@$/;

/** Whether a value that has no known format stands in for a secret. */
export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value) || TEMPLATE.test(value);
}
