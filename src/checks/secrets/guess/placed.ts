import type { Candidate, Role } from "./candidate.ts";
import { readLiteral } from "./literal.ts";

const URL_LOGIN =
  /:\/\/(?<user>[^\s:/@"'`<>]{0,200})(?::(?<password>[^\s/"'`<>\\]{4,200}))?@(?<host>[\w.-]{1,200})/dg;
const LOCAL_HOST =
  /^[^.]*$|^127\.|^0\.0\.0\.0$|(?:^|\.)(?:example|test|invalid|local|localhost)(?:\.\w+)?$|docker\.internal$/i;

/** The rest of a command, which may go on over several lines. */
const OPTIONS = String.raw`(?:[^\n|;&]|\\\r?\n){0,300}?`;
const ARGUMENT = String.raw`\s{0,40}(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[\w$.]{1,60})\s{0,40},`;
const CHARS = String.raw`[^\s"'\x60\\]`;

interface Place {
  role: Role;
  /** It is quick to look for, and says where to try the pattern. */
  hint: string;
  /** It ends where the secret begins, or holds it as `value`. */
  pattern: string;
}

const PLACES: Place[] = [
  // Headers
  {
    role: "token",
    hint: `Bearer[ "']|Basic |\\bAuthorization`,
    pattern: String.raw`Bearer["'], ?|Bearer |Basic |Authorization["']?\]?[:=, ]{1,4}["']?(?:\w{3,12} )?`,
  },
  {
    role: "key",
    hint: `Cookie["':]`,
    pattern: String.raw`Cookie["']?[:,].{0,300}?(?:[sS]ess(?:ion)?|SESS(?:ION)?|sid)(?:_?id|ID)?=`,
  },
  // A signed JSON Web Token
  {
    role: "token",
    hint: String.raw`\beyJ`,
    pattern: String.raw`(?<value>eyJ[\w-]{10,500}\.eyJ[\w-]{10,4000}\.[\w-]{40,1000})`,
  },
  // Commands
  {
    role: "password",
    hint: String.raw`(?:mysql|mariadb)[a-z-]{0,8} `,
    pattern: String.raw`(?:mysql|mariadb)[\w-]{0,8} ${OPTIONS}(?<=\s)-p`,
  },
  {
    role: "password",
    hint: "sshpass|login |mongo|sqlcmd|bcp |ipmitool|mosquitto_|redis-cli|ldap",
    pattern: String.raw`(?:(?:sshpass|login|mongo\w{0,8}) ${OPTIONS}(?<=\s)-p|(?:sqlcmd|bcp|ipmitool|mosquitto_\w+) ${OPTIONS}-P|redis-cli ${OPTIONS}-a|ldap\w{3,8} ${OPTIONS}-w) `,
  },
  {
    role: "password",
    hint: "curl |lftp ",
    pattern: String.raw`(?:curl|lftp) ${OPTIONS}(?<=\s)(?:-u|--user|--proxy-user)[ =]["']?[\w.@$\\{}-]{1,80}[:,]`,
  },
  {
    role: "password",
    hint: "echo ",
    pattern: String.raw`echo (?:-n )?["']?(?:\w{1,32}:)?(?<value>${CHARS}{6,200})["']? ?\|.{0,200}(?:--password-stdin|chpasswd|passwd --stdin|sudo -S|--with-token)`,
  },
  {
    role: "password",
    hint: String.raw`signtool|net use `,
    pattern: String.raw`signtool${OPTIONS} /p |net use ${OPTIONS}\\\\\S{1,200} (?:/user:\S{1,80} )?`,
  },
  { role: "password", hint: "ConvertTo-Sec", pattern: "ConvertTo-SecureString (?:-String )?" },
  { role: "password", hint: "-pass", pattern: "-pass(?:in|out)? [\"']?pass:" },
  // Logins that are no URL: HAProxy's and the like, Postfix's, Go's MySQL driver's, Oracle's, and .pgpass
  {
    role: "password",
    hint: String.raw`auth[ =]|\]:\d\d`,
    pattern: String.raw`(?:auth[ =]{1,3}|\]:\d{2,4}[ \t]{1,20})["']?[\w.@-]{1,80}:`,
  },
  {
    role: "password",
    hint: String.raw`@tcp\(`,
    pattern: String.raw`(?<=\w:(?<value>[^\s"'\x60:]{6,200}))@tcp\((?!localhost|127\.)`,
  },
  {
    role: "password",
    hint: "sqlplus |oracle:thin:",
    pattern: String.raw`(?:sqlplus (?:-\w+ )*["']?|oracle:thin:)\w{1,30}/(?<value>${CHARS}{6,100})@`,
  },
  {
    role: "password",
    hint: String.raw`:(?:[56]43\d|\*):`,
    pattern: String.raw`(?<=^[\w.*-]{1,200}):(?:[56]43\d|\*):[\w*-]{1,63}:[\w.@-]{1,63}:(?<value>\S{6,200})\r?$`,
  },
];

/** Calls that take a password after a user's name, or a key after what it signs. The hint is how the callee's name ends. */
const CALLS: Place[] = [
  {
    role: "password",
    hint: String.raw`[lL]ogin|Auth|Credentials?|uthenticat\w{1,3}|auth ?= ?|\.basic|bind\w{0,2}`,
    pattern: String.raw`\((?:${ARGUMENT}){1,2}\s{0,40}(?=["'][^\s"']{6,200}["'])`,
  },
  {
    role: "password",
    hint: "getConnection|mysqli?(?:_connect)?|PDO|DBI->connect",
    pattern: String.raw`\((?:${ARGUMENT}){2}\s{0,40}(?=["'])`,
  },
  {
    role: "secret",
    hint: String.raw`jwt\.(?:sign|verify|encode|decode)|createHmac`,
    pattern: String.raw`\((?:${ARGUMENT}|\{[^}\n]{0,200}\},)\s{0,40}(?=["'])`,
  },
  {
    role: "secret",
    hint: String.raw`KeySpec|SecurityKey|Fernet|(?:AES|hmac)\.new|hmacShaKeyFor|HMAC\d{3}`,
    pattern: String.raw`\(\s{0,40}(?:[\w.]{1,40}\()?(?=b?["'])`,
  },
];

const hintsOf = (places: Place[]) => places.map(({ hint }) => `(${hint})`).join("|");
// Looking back from each bracket is several times faster than looking for the names.
const FINDERS = [
  finderOf(PLACES, hintsOf(PLACES)),
  finderOf(CALLS, String.raw`\((?<=(?:${hintsOf(CALLS)}).)`),
];

/** The values that have no name, but stand in a secret's place: in a URL, a header, a command or a call. */
export function findPlaced(text: string): Candidate[] {
  return [...findInUrls(text), ...FINDERS.flatMap((find) => [...find(text)])];
}

/** `hints` has one group for each place. */
function finderOf(places: Place[], hints: string) {
  const anyHint = new RegExp(hints, "g");
  const patterns = places.map(({ role, pattern }) => ({ role, pattern: new RegExp(pattern, "dmy") }));
  return function* (text: string): Generator<Candidate> {
    for (const hint of text.matchAll(anyHint)) {
      const { role, pattern } = patterns[hint.findLastIndex(Boolean) - 1] as (typeof patterns)[number];
      pattern.lastIndex = hint.index;
      const match = pattern.exec(text);
      if (!match) continue;
      const [value, index] = [match.groups?.value, match.indices?.groups?.value?.[0]];
      const literal =
        value && index !== undefined ? { value, index } : readLiteral(text, pattern.lastIndex, true);
      if (literal) yield { value: literal.value, index: literal.index, role };
    }
  };
}

function* findInUrls(text: string): Generator<Candidate> {
  for (const { 0: whole, groups = {}, indices } of text.matchAll(URL_LOGIN)) {
    const { user = "", password, host = "" } = groups;
    const place = { rule: "password-in-url", withContext: whole.slice(0, -host.length) };
    const indexOf = (group: string) => indices?.groups?.[group]?.[0] ?? 0;
    // Sentry's address holds a key that is made to be published.
    if (!/sentry/.test(host) && (!password || password === "x-oauth-basic"))
      yield { ...place, value: user, index: indexOf("user"), role: "key" };
    if (!password || password === user) continue;
    yield {
      ...place,
      value: password,
      index: indexOf("password"),
      role: "password",
      isLocal: LOCAL_HOST.test(host),
    };
  }
}
