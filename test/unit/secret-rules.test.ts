import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scanContent } from "../../src/checks/secrets/scan-content.ts";
import { has } from "../support/programs.ts";
import { githubToken, noise, privateKey } from "../support/secrets.ts";
import { temporaryFolder } from "../support/temporary.ts";

async function scan(content) {
  const found = [];
  for await (const secret of scanContent(Buffer.from(content), async () => {})) found.push(secret);
  return found;
}

const token = githubToken();
const random = noise(24);
const chosen = ["Summer", "Party", "2031!"].join("");
const url = (scheme, password, host) => `${scheme}://app:${password}@${host}/shop`;

it.each([
  ["github-credential", "", token, ""],
  ["github-credential", 'token = "', token, '" // secretlint-disable-line'],
  ["github-credential", "密钥", token, ""],
  ["aws-credential", "id ", `AKIA${noise(16).toUpperCase()}`, ""],
  ["aws-credential", "AWS_SECRET_ACCESS_KEY=", noise(40), "\n"],
  ["slack-credential", "", `xoxb-${"8642".repeat(3)}-${random}`, ""],
  ["stripe-credential", "charge(", `sk_live_${random}`, ")"],
  ["google-credential", "oauth(", `GOCSPX-${noise(28)}`, ")"],
  ["hard-coded-secret", 'const dbPassword: string = "', random, '";'],
  ["hard-coded-secret", '{"password": "', chosen, '"}'],
  ["hard-coded-secret", '{"password": "', `ü${chosen}`, '"}'],
  ["hard-coded-secret", "DB_PASSWORD=", chosen, "\r\n"],
  ["hard-coded-secret", "  api_key: ", random, "\n"],
  ["hard-coded-secret", "//registry.example/:_authToken=", random, ""],
  ["hard-coded-secret", "secret := `", Buffer.from(random).toString("hex"), "`"],
  ["hard-coded-secret", 'Authorization: "Bearer ', noise(40), '"'],
])("finds %s after %j", async (rule, before, value, after) => {
  const found = await scan(before + value + after);
  expect(found).toMatchObject([{ rule, value, line: 1 }]);
  expect(found[0].confidence).not.toBe("possible");
});

it.each(["postgres", "redis", "amqps", "https"])("finds a password in a %s URL", async (scheme) => {
  expect(await scan(url(scheme, random, "db.shop.io"))).toMatchObject([
    { value: random, confidence: "likely" },
  ]);
});

it.each([
  'password = os.environ["DB_PASSWORD"]',
  'password: "${DB_PASSWORD_2}"',
  "token: ${{ secrets.GITHUB_TOKEN }}",
  "const token = sha256Token1;",
  'const IMDS_TOKEN = "x-aws-ec2-metadata-token";',
  'if(e.keywordToken===102&&e.name.text==="a")',
  "secret = config.oauth2.v1Secret",
  'const RESET_PASSWORD = "auth/reset-password";',
  'apiKey: "your-api-key-1234"',
  'privateKey: "/etc/ssl/k3y-2x9q.pem"',
  `Shop.Core, Version=4.0.0.0, PublicKeyToken=${Buffer.from(noise(8)).toString("hex")}`,
  '{"invalidPassword": "密码至少需要8个字符且包含A-Z和a-z"}',
  '{"invalidPassword": "パスワードは8文字以上で入力してください"}',
  "\tCredentials *ProjectsLocationsOauth2Credentials\n",
  'headers.set("Authorization","Basic "+btoa(n(t))+":")',
  "pub const STATUS_WRONG_PASSWORD: NTSTATUS = 0xC000006B_u32 as _;",
  "Forgot your password\0dimenticata?Dai\0",
  "It runs faster than two-pass memchr2+SWAR code.",
  `{"certs/root-ca.key":"${Buffer.from(noise(32)).toString("hex")}"}`,
  "const isClientCredential = !!credentialType && isBound;",
  "Arguments to pass to `~astropy.coordinates.SkyCoord.to_pixel`",
  'account_id = "1234-5678-9012"',
  "SLACK_TOKEN=xoxb-your-token",
  `GITHUB_TOKEN=ghp_${"x".repeat(36)}`,
  `"integrity": "sha512-${noise(86)}=="`,
  url("postgres", "postgres", "localhost:5432"),
  url("postgres", "shop", "db"),
  url("https", "${TOKEN}", "github.com"),
  'pem.replace("-----BEGIN PRIVATE KEY-----", "").replace("-----END PRIVATE KEY-----", "")',
])("passes %s", async (text) => {
  expect(await scan(text)).toEqual([]);
});

it.each([
  ["Ed25519", privateKey()],
  ["RSA", privateKey("rsa", { type: "pkcs1" })],
  ["EC", privateKey("ec", { type: "sec1" })],
  ["encrypted", privateKey("rsa", { type: "pkcs1", cipher: "aes-128-cbc", passphrase: "word" })],
])("knows an %s key however it is written", async (_, key) => {
  const [plain] = await scan(key);
  expect(plain).toMatchObject({ rule: "private-key" });
  const asStrings = key.split("\n").map((line) => JSON.stringify(`${line}\r\n`));
  for (const form of [JSON.stringify({ key }), key.replace(/^/gm, "  # "), asStrings.join(" +\n    ")]) {
    expect(await scan(form)).toMatchObject([{ value: plain.value }]);
  }
});

it.runIf(has("openssl"))("finds a key in a PKCS#12 file", async () => {
  const path = join(temporaryFolder(), "key.pem");
  writeFileSync(path, privateKey("rsa"));
  const store = execFileSync("openssl", [
    "pkcs12",
    "-export",
    "-nocerts",
    "-inkey",
    path,
    "-passout",
    "pass:",
  ]);
  expect(await scan(store)).toMatchObject([{ rule: "private-key" }]);
});

it.each([
  ["a connection string", `"Server=db.corp.internal;User ID=svc;Password=`, ';Encrypt=true"'],
  ["an element", "<password>", "</password>"],
  ["a pair of attributes", '<add key="SmtpPassword" value="', '" />'],
  ["a pair in YAML", "- name: DB_PASSWORD\r\n  value: ", "\r\n"],
  ["a call", 'source.setPassword("', '");'],
  ["a login", 'smtp.login("alerts@shop.io", "', '")'],
  ["a command", "mysql -u app -p", " shop"],
  ["a fallback", 'const key = process.env.API_KEY || "', '";'],
  ["a shell's fallback", "${DB_PASSWORD:-", "}"],
  ["a name with a word that is harmless elsewhere", "PUBLIC_SITE_ADMIN_PASSWORD=", "\n"],
  ["a job's variable", "CI_JOB_TOKEN=", "\n"],
  ["a directive", "requirepass ", "\n"],
  ["an escaped string", String.raw`"{\"client_secret\": \"`, String.raw`\"}"`],
  ["the next line", "api_token: >-\n  ", "\n"],
  ["a header", "curl -H 'X-Api-Key: ", "'"],
  [".pgpass", "db.shop.io:5432:shop:app:", "\n"],
])("finds just the secret in %s", async (_, before, after) => {
  expect(await scan(before + random + after)).toMatchObject([{ value: random, confidence: "likely" }]);
});

it("finds a signed JSON Web Token that is alone in its file, unless it is for anyone", async () => {
  const encode = (json) => Buffer.from(JSON.stringify(json)).toString("base64url");
  const jwt = (role) => `${encode({ alg: "HS256" })}.${encode({ iss: "shop", role })}.${noise(43)}`;
  expect(await scan(jwt("service"))).toMatchObject([{ value: jwt("service"), confidence: "likely" }]);
  expect(await scan(jwt("anon"))).toEqual([]);
});

it("only warns of a guess in the tests at the end of a Rust file", async () => {
  const line = (seed) => `let api_key = "${noise(24, seed)}";\n`;
  const found = await scan(`${line("a")}#[cfg(test)]\nmod tests {\n${line("b")}}\n`);
  expect(found.map(({ confidence }) => confidence)).toEqual(["likely", "possible"]);
});

it("finds a secret once, on its line, wherever it falls in a large file", async () => {
  for (let offset = 2 ** 18 - 44; offset < 2 ** 18 + 4; offset += 2) {
    expect(await scan(`${"a\n".repeat(offset / 2)}${token}\n`)).toMatchObject([
      { value: token, line: offset / 2 + 1 },
    ]);
  }
});
