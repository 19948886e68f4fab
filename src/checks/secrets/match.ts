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

const PLACEHOLDER =
  /example|placeholder|change[-_]?(?:me|it|this)|your[-_]|redacted|dummy|sample|fake|xxxx|\*\*\*|\.\.\.|0{8}|12345678|abcdefg|abcd.?1234|a1b2c3|1a2b3c|0102030405/i;
/** How the values start that libraries quote from the standards for basic authentication, WebSockets and OAuth. */
const FROM_STANDARDS =
  /^(?:QWxhZGRpbj|258EAFA5-E|czZCaGRSa3|2YotnFZFEj|tGzv3JOkF0|7Fjfp0ZBr1|dpf43f3p2l|9djdj82h48|kkk9d7dh3k|nnch734d00|kd94hf93k4)/;
const TEMPLATE =
  /^[$%@][A-Za-z_]+\d?$|^[$@][A-Z_][A-Z\d_]*$|^\$[a-z_][a-z\d_]*$|[$#%]\{\w|\$\(\w|%\(\w+\)|\{\{|\{\w*\}|^[<{[].*[>}\]]$|^%\w+%$|^__\w+__$|^@[\w.]+@$/;

/** Whether a value that has no known format stands in for a secret. */
export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value) || FROM_STANDARDS.test(value) || TEMPLATE.test(value);
}
