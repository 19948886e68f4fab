import { isPlaceholder, type Match } from "./match.ts";

// The name must end in one of these words, so that `token_type` and `passwordHash` do not count.
const NAME = String.raw`(?<name>pass(?:word|wd|phrase)|[_.-](?:pass|pwd)|secret|token|(?:api|access|secret|private|account|auth|signing|encryption)[_-]?key|secret_key_base)`;
const TYPE = String.raw`(?::[ \t]*&?\w{3,12}|[ ]string)?`;
const ASSIGN = String.raw`(?:\\?["'])?\]?${TYPE}(?<operator>[ \t]{0,40}(?::=|=>|=|:)[ \t]{0,40})`;
const QUOTED = String.raw`[bru]?\\?(?<quote>["'\x60])(?<quoted>[^\s"'\x60\\]{8,2000})\\?\k<quote>`;
const BARE = String.raw`(?<bare>[\w+/][^\s"'\x60\\()[\]{}<>,;|]{7,500})(?=[\s"']|$)`;
const ASSIGNMENT = new RegExp(`${NAME}${ASSIGN}(?:${QUOTED}|${BARE})`, "gi");

const BEARER = /\bBearer (?<value>[\w.~+/-]{24,2000}=*)/g;

const URL_LOGIN =
  /:\/\/(?<user>[^\s:/@"'`<>]{0,100}):(?<password>[^\s/@"'`<>\\]{4,200})@(?<host>[\w.-]{1,200})/g;
const LOCAL_HOST =
  /^[^.]*$|^127\.|^0\.0\.0\.0$|(?:^|\.)(?:example|test|invalid|local|localhost)(?:\.\w+)?$|docker\.internal$/i;
const STOCK_PASSWORD =
  /^(?:my|the|some)?[-_]?(?:pass(?:word|wd)?|pwd|secret|token|test|user|admin|root|guest|x-oauth-basic)\d{0,3}$/i;

/** Names of other things: a path, a URL, a property, a password's hash, an encrypted value, a version. */
const REFERENCE =
  /^[.~]{0,2}\/[\w.-]{1,16}\/|:\/\/|^arn:|^[a-z_$][\w$]{0,24}(?:[?!]?\.[a-z_$][\w$]{0,24})+$|^\$\w{1,8}\$|^(?:ENC|sha\d+|pbkdf2)[-_[(:]|^[~^>=v]*\d+\.\d+\./i;
/** As in x-aws-ec2-metadata-token. */
const JOINED_WORDS =
  /^(?:(?:[a-z]+\d{0,3}|\d{1,4})(?:[-_.:/]|$)){2,}$|^(?:(?:[A-Z]+\d{0,3}|\d{1,4})(?:[-_]|$)){2,}$/;
/** Keys that are made to be published. */
const PUBLISHABLE = /^pk_(?:live|test)_|^phc_|^0x[\da-f]{40}$/i;

/** Secrets with no known format, which only their name or their place in a URL gives away. */
export function findPasswords(text: string): Match[] {
  return [...findAssigned(text), ...findBearers(text), ...findInUrls(text)];
}

function* findAssigned(text: string): Generator<Match> {
  for (const { 0: whole, index, groups = {} } of text.matchAll(ASSIGNMENT)) {
    const { name = "", operator, quoted, bare = "" } = groups;
    // In a URL's query, the next parameter ends the value.
    const value = quoted ?? bare.replace(/&(?:&|\w+=).*/, "");
    if (isPlaceholder(value) || REFERENCE.test(value) || PUBLISHABLE.test(value)) continue;
    // Without quotes, the value may be code, unless it is written as in a .env file.
    const literal = quoted !== undefined || (operator === "=" && name === name.toUpperCase());
    const isPassword = /pass|pwd/i.test(name);
    const chosenByPerson = literal && isPassword && /[a-z]/i.test(value) && /\d/.test(value);
    const strong = value.length >= 10 && /[a-z]/.test(value) && /[A-Z]/.test(value);
    const likely = (chosenByPerson && strong) || looksRandom(value, isPassword ? 10 : 16);
    if (!likely && !chosenByPerson) continue;
    yield {
      rule: "hard-coded-secret",
      index: index + whole.lastIndexOf(value),
      value,
      parts: [value],
      confidence: likely ? "likely" : "possible",
    };
  }
}

function* findBearers(text: string): Generator<Match> {
  for (const { index, groups: { value = "" } = {} } of text.matchAll(BEARER)) {
    if (isPlaceholder(value) || !looksRandom(value, 24)) continue;
    yield {
      rule: "hard-coded-secret",
      index: index + "Bearer ".length,
      value,
      parts: [value],
      confidence: "likely",
    };
  }
}

function* findInUrls(text: string): Generator<Match> {
  for (const { 0: whole, index, groups = {} } of text.matchAll(URL_LOGIN)) {
    const { user = "", password = "", host = "" } = groups;
    if (isPlaceholder(password) || STOCK_PASSWORD.test(password) || /[{}]|^[A-Z_]+$/.test(password)) continue;
    const random = looksRandom(password, 10);
    if (!random && (LOCAL_HOST.test(host) || password === user)) continue;
    const chosen = password.length >= 10 && /[a-z]/i.test(password) && /\d/.test(password);
    yield {
      rule: "password-in-url",
      index: index + whole.lastIndexOf(`${password}@`),
      value: password,
      // A short password is hidden only in its URL: elsewhere the same letters are likely an ordinary word.
      parts: [password.length < 8 ? whole.slice(0, -host.length) : password],
      confidence: random || chosen ? "likely" : "possible",
    };
  }
}

/** Random text switches between digits, capitals and small letters every two characters or so. Words do not. */
function looksRandom(value: string, minChars: number): boolean {
  if (value.length < minChars || !/[a-z]/i.test(value) || new Set(value).size < 8) return false;
  if (/^[\da-f-]{32,}$/i.test(value)) return true;
  if (JOINED_WORDS.test(value)) return false;
  if ((value.match(/[a-z]\d+(?=[a-z])/gi)?.length ?? 0) >= 3 && /^\w+$/.test(value)) return true;
  const runs = value.match(/[A-Z]?[a-z]+|[A-Z]+|\d+|[^\w./:-]+/g) ?? [];
  const charsPerRun = runs.join("").length / runs.length;
  return /\d/.test(value) ? charsPerRun < 3.6 : charsPerRun < (value.length < 14 ? 2.5 : 3.2);
}
