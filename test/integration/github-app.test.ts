import { generateKeyPairSync } from "node:crypto";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { FORGES } from "../../src/forge/forges.ts";
import { startGithub } from "../support/github.ts";

/** The App's view of a new GitHub. Each has the same App, installation and repository name. */
async function openAsApp(variable = "FORGE_KEY") {
  const github = await startGithub();
  vi.stubEnv(variable, github.privateKey);
  onTestFinished(() => vi.unstubAllEnvs());
  const settings = { type: "github", app: { id: 7, privateKeyEnv: variable } };
  const gitHeader = () => FORGES.github.open(github.repo, settings).gitAuthorization(github.repo)();
  return { github, gitHeader };
}

const isTokenRequest = (path) => path.endsWith("/access_tokens");
const basic = (token) => `Basic ${btoa(`x-access-token:${token}`)}`;
const tokenFor = (token, minutes) =>
  Response.json({ token, expires_at: new Date(Date.now() + minutes * 60_000) }, { status: 201 });

describe("an App's token", () => {
  it("is asked for once, and for the one repository", async () => {
    const { github, gitHeader } = await openAsApp();
    const asked = [];
    github.intercept = async (request, path) => {
      if (isTokenRequest(path)) asked.push([path, await request.clone().json()]);
    };
    const headers = [...(await Promise.all([gitHeader(), gitHeader()])), await gitHeader()];
    expect(new Set(headers).size).toBe(1);
    expect(asked).toEqual([
      ["/api/v3/app/installations/70/access_tokens", { repositories: ["Hello-World"] }],
    ]);
  });

  it("is not shared between two servers that have the same installation number", async () => {
    const [slow, quick] = [await openAsApp("SLOW_KEY"), await openAsApp("QUICK_KEY")];
    const held = [];
    slow.github.intercept = (_, path) => isTokenRequest(path) && new Promise((answer) => held.push(answer));
    quick.github.intercept = (_, path) => isTokenRequest(path) && tokenFor("quick", 60);
    const slowHeader = slow.gitHeader();
    await expect.poll(() => held).toHaveLength(1);
    expect(await quick.gitHeader()).toBe(basic("quick"));
    held[0](tokenFor("slow", 60));
    expect(await slowHeader).toBe(basic("slow"));
  });

  it("is replaced if it could expire during a fetch", async () => {
    const { github, gitHeader } = await openAsApp();
    const tokens = [tokenFor("old", 5), tokenFor("new", 60)];
    github.intercept = (_, path) => isTokenRequest(path) && tokens.shift();
    expect([await gitHeader(), await gitHeader()]).toEqual([basic("new"), basic("new")]);
  });

  it.each([
    [307, "invalid", "was answered 307. The repository or the forge has moved"],
    [404, "invalid", "was answered 404. Check that the forge's credentials are valid"],
    [503, "unavailable", "was answered 503"],
    [200, "invalid", "got an answer that is not the API's"],
  ])("is explained when its request is answered %i, and asked for again", async (status, code, message) => {
    const { github, gitHeader } = await openAsApp();
    const paths = [];
    github.intercept = (_, path) => {
      paths.push(path);
      return isTokenRequest(path) && Response.json({}, { status, headers: { location: "/moved" } });
    };
    await expect(gitHeader()).rejects.toMatchObject({ code, message: expect.stringContaining(message) });
    expect(paths).not.toContain("/moved");
    github.intercept = undefined;
    expect(await gitHeader()).toMatch(/^Basic /);
  });

  it("needs an RSA key, which may have Windows line ends", async () => {
    const { github, gitHeader } = await openAsApp();
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    vi.stubEnv("FORGE_KEY", privateKey.export({ type: "pkcs8", format: "pem" }));
    await expect(gitHeader()).rejects.toThrow("FORGE_KEY must hold the text of the App's private key");
    for (const lineEnd of ["\r\n", "\\r\\n"]) {
      vi.stubEnv("FORGE_KEY", github.privateKey.replaceAll("\n", lineEnd));
      expect(await gitHeader()).toMatch(/^Basic /);
    }
  });
});
