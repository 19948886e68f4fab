import { isPlaceholder, type Match } from "../match.ts";
import type { Candidate, Role } from "./candidate.ts";
import { looksRandom } from "./randomness.ts";

/** The fewest characters that a generated value has. */
const MIN_RANDOM_CHARS: Record<Role, number> = { password: 10, secret: 14, token: 16, key: 20 };

/** Values that are something else, whatever their name. */
const HARMLESS = [
  // A path, a file, an address or a version
  /^[.~]{0,2}\/[a-z._-][\w.-]{0,20}(?:\/[\w.@-]+)*\/?$|^(?:[a-z\d_.-]+\/){2}|:\/\/|^(?:arn|urn|vault|file|env|classpath):/,
  /^[\w./-]+\.(?:pem|key|crt|p12|pfx|jks|json|ya?ml|txt|enc|gpg|html?|js|ts|php|png|svg)$/i,
  /^[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}$|^[~^>=v]*\d+\.\d+\.|^\d{4}-\d\d-\d\d/,
  // An expression, a pointer's type, a list of options or a regular expression
  /^[*&][a-z_]\w*$|^C\.[A-Z\d_]+$|,\w+,|^0x[\da-f]{1,16}(?:_?[iul]\w{0,4})?$/i,
  /^_[a-z]{3,}[A-Z$_][\w$]*$/,
  // The code between two strings, where a closing quote was taken for an opening one
  /^[+,;.)].*\(/,
  /^[!&*@$]?[a-z_$][\w$]{0,40}(?:(?:[?!]?\.|->|::)[a-z_$][\w$]{0,23})+[:?!]?$|&&|\+\+|[=!]==.|===|=>|::$|^!!/i,
  /\[[^\]]{0,20}\w-\w|\(\?[:=!<P]|\(\[|\][+*?]\)|\.\*\.|\{\d+(?:,\d*)?\}|^[^A-Z]*%\d*[sdv]\b[^A-Z]*$/,
  // A password's hash, or an encrypted value
  /^\$[\w-]{1,14}\$.*[$;]|^\$ANSIBLE|^(?:ENC|sha\d+|pbkdf2|scrypt|SCRAM|AQICA|encrypted)[-_[(:H]|^\{\w+\}|^\*[\dA-F]{40}$|^Ag[A-D].{300}/,
  // Made to be published. Google's keys may be, and the rule for their format decides.
  /^AIza|^eyJ[\w-]{0,50}$|^pk[_.]|^phc_|^sb_publishable_|^0x[\da-f]{40}$|^AAAA[BC]3Nza|^MIIBIjAN|^MFkwEwYH|^3082.{4}300d06092a/i,
  // Prose in a script that puts no spaces between words. Such a character takes three bytes, and an accent two.
  /\x7f{3}|(?:\x7f+[^\x7f]+){3}/,
];

/** The words of a password that was meant to be seen. */
const STOCK_WORDS =
  /p[a@4][s$5]{2}(?:w[o0]?r?d|phrase)?|pwd|s[e3]cr[e3]t|token|test|admin|root|guest|user|local|dev|demo|foo|bar|my|super|strong|postgres|qwerty|hunter|abc/gi;
/** Their digits are no sign of a password. */
const TECHNICAL_WORDS =
  /(?:base|sha|md|utf|u?int|float|aes|rsa|pkcs|pbkdf|argon|oauth|ipv|http|win|x|ec|ed|p)-?(?:[1-8]|12|16|32|64|128|256|384|509|512|25519)(?!\d)|v\d(?![\da-z])|1024|2048|4096/gi;

/** How likely a value is to be a secret. Undefined if it is none. */
export function judgeValue(candidate: Candidate): Match["confidence"] | undefined {
  const { role, mayBeCode, isLocal } = candidate;
  // A URL's escapes would pass for digits and signs.
  const value = candidate.value.replace(/%[2-7][\dA-F]/g, decodeURIComponent);
  if (
    value.length < 6 ||
    value.includes(" ") ||
    isPlaceholder(value) ||
    HARMLESS.some((pattern) => pattern.test(value))
  )
    return undefined;
  if (isSpentToken(value)) return undefined;
  const isGenerated = value.length >= MIN_RANDOM_CHARS[role] && /^[!-~]+$/.test(value) && looksRandom(value);
  if (mayBeCode) return isGenerated && /^(?=.*[\dA-Z])[\w+/-]{16,}=*$/.test(value) ? "likely" : undefined;
  if (isGenerated) return "likely";
  return role === "key" || isLocal ? undefined : judgeChosen(value, role);
}

/** A JSON Web Token that names nobody, is for anyone, is an example, or expired years ago. */
function isSpentToken(value: string): boolean {
  const payload = /^eyJ[\w-]+\.(eyJ[\w-]+)/.exec(value)?.[1];
  if (!payload) return false;
  const claims = Buffer.from(payload, "base64url").toString();
  return (
    !/"(?:iss|aud|sub|exp|iat|role|user\w*|id)"/.test(claims) ||
    /"role":"anon"|"1234567890"|example|"exp": ?1[0-6]\d{8}\b/.test(claims)
  );
}

/** People make a password of words, and add digits, capitals or signs because they are told to. */
function judgeChosen(value: string, role: Role): Match["confidence"] | undefined {
  const plain = value.replace(TECHNICAL_WORDS, "");
  if (value.length < 8 || !/[a-z]{2}/i.test(plain) || /^[A-Z\d_]+$|[:=/()[\]]/.test(value)) return undefined;
  const digits = plain.replace(/\D/g, "").length;
  const hasSign = /[!@#$%^&*+~?]/.test(value);
  const hasCapitals = /[a-z]/.test(value) && /[A-Z]/.test(value);
  const isOwn = /[a-z].{2,}[a-z]/i.test(value.replace(STOCK_WORDS, ""));
  const isStrong = digits > 0 && hasSign && (hasCapitals || role === "password");
  if (isStrong && isOwn) return "likely";
  if (role === "token" || (role === "secret" && !hasCapitals)) return undefined;
  // Without a digit, a sign must stand between words. Otherwise it is most likely markup or an operator.
  const isDecorated = /^[a-z]+[!@#$&*]+[a-z][a-z!@#$&*]*$/i.test(value) || /[a-z]\d[a-z]/i.test(plain);
  const isMixed = value.length >= 10 && (digits >= 2 || (hasCapitals && isDecorated));
  if (isMixed && isOwn) return "likely";
  return digits > 0 && role === "password" ? "possible" : undefined;
}
