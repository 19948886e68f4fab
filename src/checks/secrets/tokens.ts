import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import { isPlaceholder, type Match } from "./match.ts";

type Rule = (typeof rules)[number];
type Source = Parameters<NonNullable<ReturnType<Rule["create"]>["file"]>>[0];

/**
 * `filter-comments` would let the change switch the scan off, and `gcp` reads files from the worker's own disk.
 * Our own rules find more than the other four, and pass over local test databases. `stripe` would reject test keys.
 */
const LEFT_OUT = new Set([
  "filter-comments",
  "gcp",
  "privatekey",
  "basicauth",
  "database-connection-string",
  "sendgrid",
  "stripe",
]);

/** Formats that the preset lacks. A group, if there is one, holds the secret. */
const MORE_FORMATS = {
  stripe: /\b[sr]k_live_[A-Za-z\d]{24,250}/g,
  google: /\b(?:GOCSPX-[\w-]{28}|AIza[\w-]{35}(?![\w-]))/g,
  sendgrid: /\bSG\.[\w-]{22}\.[\w-]{43}/g,
  telegram: /:(AA(?<=\d{8}:AA)[\w-]{33})(?![\w-])/g,
  discord: /\.com\/api\/webhooks\/\d{17,20}\/([\w-]{60,80})/g,
  // A signed link names its key, and is made to be passed on.
  aws: /\bA[KS]IA(?<!X-Amz-Credential=....)[A-Z\d]{16}\b/g,
  digitalocean: /\bdo[por]_v1_[\da-f]{64}/g,
  pypi: /\bpypi-AgEIcHlwaS5vcmc[\w-]{50,1000}/g,
};

let content = "";
let found: Match[] = [];

/**
 * secretlint's rules are called directly. Its `lintSource` keeps about 200 profiler entries for each file for the life
 * of the process, and searches them on every call.
 */
const handlers = rules.flatMap((rule) => {
  const name = rule.meta.id.replace("@secretlint/secretlint-rule-", "");
  if (LEFT_OUT.has(name)) return [];
  return rule.create(
    {
      sharedOptions: {},
      createTranslator: () => (messageId, data) => ({ message: "", messageId: String(messageId), data }),
      ignore: () => {},
      report: ({ message, range }) => record(name, message.messageId, message.data, range),
    },
    {},
  );
});

function record(
  rule: string,
  messageId: string,
  data: object,
  [start, end]: readonly [number, number],
): void {
  // Some rules give a range that starts at the name before the secret. The message's first field is always the secret.
  const value = String(Object.values(data)[0] ?? content.slice(start, end));
  if (isExample(rule, messageId, value)) return;
  const index = Math.max(start, content.indexOf(value, start));
  found.push({ rule: `${rule}-credential`, index, value, parts: [value], confidence: "certain" });
}

function isExample(rule: string, messageId: string, value: string): boolean {
  // Firebase's settings are sent to every browser, and their key is no secret.
  if (value.startsWith("AIza") && /firebaseapp\.com|mobilesdk_app_id|GOOGLE_APP_ID/.test(content))
    return true;
  if (/EXAMPLE|(.)\1{11}/.test(value)) return true;
  // These two patterns take any words. A real Slack token holds a long number.
  if (messageId === "PackageJSON_xOauthToken") return isPlaceholder(value) || !/^\w{20,}$/.test(value);
  return rule === "slack" && messageId === "SLACK_TOKEN" && !/\d{8}/.test(value);
}

/** Tokens and keys in the formats of known services. */
export function findTokens(text: string): Match[] {
  [content, found] = [text, []];
  // With no name, a file is judged by its content alone. The rules in use read nothing else, and none is asynchronous.
  const source = { content, ext: "" } as Source;
  for (const handler of handlers) void handler.file?.(source);
  for (const [rule, pattern] of Object.entries(MORE_FORMATS)) {
    for (const { 0: whole, 1: value = whole, index } of text.matchAll(pattern))
      record(rule, "", { value }, [index, index + whole.length]);
  }
  return found;
}
