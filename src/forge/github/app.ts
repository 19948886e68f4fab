import { createPrivateKey } from "node:crypto";
import type { createAppAuth, StrategyOptions } from "@octokit/auth-app";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { GatefleetError } from "../../core/errors.ts";
import { cachedLogin, type Credentials, digest, readVariable } from "../api/credentials.ts";
import { request } from "../api/request.ts";
import type { Address, ForgeSettings } from "../forge.ts";

/** The library reuses a token until its last minute, but git needs one that lasts through a long fetch. */
const MIN_TOKEN_LIFE_MS = 15 * 60_000;

const tokenSchema = z.object({ token: z.string(), expires_at: z.iso.datetime({ offset: true }) });

type AppAuth = ReturnType<typeof createAppAuth>;

/** One for each App, key and repository. Each holds its cached token. */
const auths = new LRUCache<string, AppAuth>({ max: 5000 });
let authsCreated = 0;

/** A GitHub App's credentials. Its tokens reach only the one repository. */
export function readApp(
  { apiUrl, repository }: Address,
  { id, privateKeyEnv }: NonNullable<ForgeSettings["app"]>,
): Credentials {
  const pem = readVariable(privateKeyEnv);
  const appKey = `${digest(pem)} ${id}`;
  const [owner = "", name = ""] = repository.split("/");

  async function loadAuth(): Promise<AppAuth> {
    const library = await import("@octokit/auth-app");
    const key = `${appKey} ${repository} ${apiUrl}`;
    const auth =
      auths.get(key) ??
      library.createAppAuth({
        appId: id,
        privateKey: parseKey(pem, privateKeyEnv),
        // The library merges concurrent token requests by this number, across the whole process. Two servers
        // may use the same real number, and one would get the other's token. So it gets a unique stand-in.
        installationId: ++authsCreated,
        // With our own transport, token requests have the usual timeout, redirect rule and error messages.
        request: requestToken as unknown as StrategyOptions["request"],
      });
    auths.set(key, auth);
    return auth;
  }

  async function callAsApp<Schema extends z.ZodType>(path: string, schema: Schema, body?: object) {
    const { token } = await (await loadAuth())({ type: "app" });
    const method = body ? "POST" : "GET";
    return (await request({ apiUrl, method, path, body, token, credentialId: appKey }, schema)).data;
  }

  /** Looks up the installation each time, because its number changes when the App is installed again. */
  async function requestToken(_route: string, { repositories }: { repositories: string[] }) {
    const installation = await callAsApp(`/repos/${repository}/installation`, z.object({ id: z.number() }));
    const path = `/app/installations/${installation.id}/access_tokens`;
    return { data: await callAsApp(path, tokenSchema, { repositories }) };
  }

  async function installationToken(refresh: boolean): Promise<string> {
    const auth = await loadAuth();
    const { token, expiresAt } = await auth({ type: "installation", repositoryNames: [name], refresh });
    const expiresSoon = Date.parse(expiresAt) - Date.now() < MIN_TOKEN_LIFE_MS;
    return expiresSoon && !refresh ? installationToken(true) : token;
  }

  return {
    // GitHub limits an installation, and an App has one for each account.
    id: `${appKey} ${owner.toLowerCase()}`,
    token: () => installationToken(false),
    renewToken: () => installationToken(true),
    login: () =>
      cachedLogin(`${appKey} ${apiUrl}`, async () =>
        botLoginOf((await callAsApp("/app", z.object({ slug: z.string() }))).slug),
      ),
  };
}

export const botLoginOf = (appSlug: string): string => `${appSlug}[bot]`;

/** Checks the key here, since the library's errors would not name the variable. */
function parseKey(pem: string, variable: string): string {
  try {
    // An env file has one line for each variable, so a key's line breaks are often written as \n.
    const key = createPrivateKey(pem.replaceAll(/(\\r)?\\n/g, "\n"));
    if (key.asymmetricKeyType === "rsa") return key.export({ type: "pkcs8", format: "pem" }).toString();
  } catch {
    // Text that is no key gets the same message as a key of the wrong type.
  }
  throw new GatefleetError(
    "invalid",
    `${variable} must hold the text of the App's private key, the whole .pem file.`,
  );
}
