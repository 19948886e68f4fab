// Most tests of reviews and forges use the library. These reach the same packages through the bundled command line.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { gatefleet, startWorker } from "../support/cli.ts";
import { KEY } from "../support/fleet.ts";
import { startGithub } from "../support/github.ts";
import { startReviewFleet } from "../support/review-fleet.ts";
import { temporaryFolder } from "../support/temporary.ts";

it("reviews with every provider", async () => {
  const { fleet, model, repository, submit, env } = await startReviewFleet();
  const providers = ["anthropic", "openai", "google", "groq", "cerebras", "openai-compatible"];
  const qa = providers.map((name) => ({ name, type: "review", model: model.settings(name) }));
  const policy = { qa, secops: [{ name: "guard", type: "guard" }] };
  await fleet.setProject({ id: "shop", repo: repository.path, policy });
  await startWorker(env);
  await submit();
  expect(await fleet.wait(KEY)).toMatchObject({ blocked: null, status: "awaiting_user" });
  expect(model.requests).toHaveLength(providers.length);
});

it("signs in to GitHub as an App", async () => {
  const [{ env }, github] = [await startReviewFleet(), await startGithub()];
  const asked = [];
  github.intercept = (_, path) => void asked.push(path);
  const policy = {
    qa: [{ name: "guard", type: "guard" }],
    secops: [{ name: "secrets", type: "secrets" }],
    forge: { type: "github", app: { id: 7, privateKeyEnv: "FORGE_KEY" } },
  };
  const config = join(temporaryFolder(), "gatefleet.yaml");
  writeFileSync(config, JSON.stringify(policy));
  const { code, stderr } = await gatefleet(
    ["project", "set", "app", "--repo", github.repo, "--config", config],
    {
      env: { ...env, FORGE_KEY: github.privateKey },
    },
  );
  expect([code, stderr]).toEqual([0, ""]);
  expect(asked).toContain("/api/v3/app/installations/70/access_tokens");
});
