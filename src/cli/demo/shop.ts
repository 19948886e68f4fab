import { randomInt } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../git/git.ts";

/** A stand-in for a coding agent: it reads the correction, and mends what the findings point at. */
const AGENT = `import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const correction = JSON.parse(readFileSync(0, "utf8"));
const edit = (path, change) => writeFileSync(path, change(readFileSync(path, "utf8")));

if (correction.gate === "qa" && correction.diagnosis.includes("takes ten percent off")) {
  edit("price.mjs", (text) => text.replace("total - percent", "total * (1 - percent / 100)"));
}
if (correction.diagnosis.includes("clashes with task discounts")) {
  // map passes the index too, which price now takes for a discount.
  edit("receipt.mjs", (text) => text.replace("map(price)", "map((items) => price(items))"));
}
if (correction.gate === "secops") {
  for (const { path, line } of correction.findings) {
    const fromEnvironment = (text, index) => (index + 1 === line ? text.replace(/".*"/, "process.env.API_TOKEN") : text);
    edit(path, (text) => text.split("\\n").map(fromEnvironment).join("\\n"));
  }
  // Removing a secret is not enough: the commit that added it must go too.
  execFileSync("git", ["reset", "--soft", correction.base]);
}
`;

const TEST = `import assert from "node:assert/strict";
import test from "node:test";
import { setTimeout } from "node:timers/promises";
import { price } from "./price.mjs";

test("adds up a basket", async () => {
  await setTimeout(1000); // Long enough for a worker to be killed meanwhile.
  assert.equal(price([20, 30]), 50);
});
`;

const RECEIPT_TEST = `import assert from "node:assert/strict";
import test from "node:test";
import { receipt } from "./receipt.mjs";

test("lists each basket", () => assert.deepEqual(receipt([[20], [100]]), [20, 100]));
`;

export const POLICY = {
  qa: [
    { name: "guard", type: "guard" },
    {
      name: "tests",
      type: "command",
      run: "node --test --test-reporter=junit > report.xml",
      junit: "report.xml",
    },
  ],
  secops: [{ name: "secrets", type: "secrets" }],
  agent: { type: "command", run: "node agent.mjs", network: false },
};

/** Builds a repository whose branch `discounts` has a wrong formula and a made-up token. `receipts` is sound, but not beside it. */
export async function buildShop(path: string): Promise<void> {
  const run = (...args: string[]) =>
    git(args, { cwd: path, config: { "user.name": "demo", "user.email": "demo@example.com" } });
  async function commit(message: string, files: Record<string, string>): Promise<void> {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(path, name), text);
    await run("add", "--all");
    await run("commit", "--message", message);
  }
  const sum = "items.reduce((sum, item) => sum + item, 0)";
  const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  const token = `ghp_${Array.from({ length: 36 }, () => letters[randomInt(letters.length)]).join("")}`;

  mkdirSync(path);
  await run("init", "--initial-branch=main");
  await commit("Add up baskets", {
    "price.mjs": `export const price = (items) => ${sum};\n`,
    "price.test.mjs": TEST,
    "agent.mjs": AGENT,
  });
  await run("switch", "--create", "discounts");
  await commit("Add discounts", {
    "price.mjs": `export function price(items, percent = 0) {\n  const total = ${sum};\n  return total - percent;\n}\n`,
    "price.test.mjs": `${TEST}\ntest("takes ten percent off", () => assert.equal(price([20, 30], 10), 45));\n`,
    "coupons.mjs": `export const apiToken = "${token}";\n`,
  });
  await run("switch", "--create", "receipts", "main");
  await commit("Add receipts", {
    "receipt.mjs":
      'import { price } from "./price.mjs";\n\nexport const receipt = (baskets) => baskets.map(price);\n',
    "receipt.test.mjs": RECEIPT_TEST,
  });
  // gatefleet never pushes to a branch that is checked out.
  await run("switch", "--detach");
}
