import type { Role } from "./candidate.ts";

const setOf = (words: string) => new Set(words.split(" "));

/** Every name of a secret holds one of these. */
export const NAME_PART =
  /pass|pw|psk|secret|token|key|credential|auth|salt|pepper|_pat\b|identified|\bsig=|erlang|sonar\.login/gi;

/** These may follow the word that says what the value is. Any other, as in `token_type`, makes it something else. */
const SUFFIXES = setOf(
  "prod production prd live staging stage dev default fallback primary secondary old new current previous plain " +
    "plaintext raw value val str string text bytes hex base b v const literal",
);

/** A name with one of these anywhere holds no secret. */
const HARMLESS = setOf(
  "hashed encrypted sealed masked example sample fake mock dummy invalid wrong bad expected",
);

/** A key or token with one of these anywhere is none either. A password may still be one. */
const PUBLIC = setOf("public pub publishable publickey sitekey digest checksum fingerprint csrf xsrf");

/** Tokens that give no access. */
const OTHER_TOKENS = setOf(
  "page next prev pagination paging continuation cursor sync delta resume forward backward start end change " +
    "idempotency request caller creation cancel cancellation lock fencing sequence",
);

/** The same in an API's fields. In a variable such as CI_JOB_TOKEN, they do give access. */
const OTHER_FIELDS = setOf("client verification job task batch unit action grant update import export");

const SECRET_KEYS = setOf(
  "api access secret private priv account auth signing sign encryption encrypt crypto cipher master license licence " +
    "app application client subscription service shared preshared admin write hmac jwt aes cookie consumer server " +
    "deploy integration ingest webhook security developer merchant role",
);

/** Keys that identify. Any other word before `key` may be a service's name. */
const OTHER_KEYS = setOf(
  "cache partition sort row range object item entry record idempotency dedup dedupe host gpg pgp ssh map storage " +
    "store translation message project foreign primary unique routing lock session state query index lookup file " +
    "data group resource component node parent child first last next start end verify verification websocket kms " +
    "site hash instrumentation anon search property attribute context config parameter",
);

const ENDINGS: [Role, RegExp][] = [
  [
    "password",
    /(?:pass(?:word|wd|phrase|code)?|pwd|^(?:root|bind|admin|db)?pw|^psk|^masterauth|^identified)$/,
  ],
  ["secret", /(?:secret|credentials?|^pepper)$/],
  ["token", /(?:token|(?:api|access|secret|private|account|auth|app|master|license)key|^pat|^sig)$/],
  ["key", /^(?:key|auth|salt)$/],
];

/** What a name such as `dbPassword` or `X-Api-Key` says of its value. */
export function roleOf(name: string): Role | undefined {
  if (/erlang.?cookie$|sonar\.login$/i.test(name)) return "token";
  if (/^\d|^X-Amz-Credential$/.test(name)) return undefined;
  const words = name.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g)?.map((word) => word.toLowerCase()) ?? [];
  while (SUFFIXES.has(words.at(-1) ?? "")) words.pop();
  const [last = "", before = ""] = words.toReversed();
  const role = ENDINGS.find(([, ending]) => ending.test(last))?.[0];
  if (!role || words.some((word) => HARMLESS.has(word))) return undefined;
  if ((role === "token" || role === "key") && words.some((word) => PUBLIC.has(word))) return undefined;
  const isField = OTHER_FIELDS.has(before) && name !== name.toUpperCase();
  if (last === "token" && (isField || OTHER_TOKENS.has(before))) return undefined;
  if (role !== "key") return role;
  const isSetting = /^[A-Z\d_]+$|^[a-z\d]*(?:[_.-][a-z\d]+)+$/.test(name);
  if (last === "auth") return isSetting || !before ? "key" : undefined;
  if (before === "secret") return "secret";
  if (SECRET_KEYS.has(before)) return "token";
  // In code, nearly every other key is one of a map. In settings, it is mostly a service's.
  return before && isSetting && !OTHER_KEYS.has(before) ? "key" : undefined;
}
