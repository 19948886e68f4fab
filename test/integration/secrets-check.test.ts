import { execFileSync } from "node:child_process";
import { expect, it, vi } from "vitest";
import { createMask } from "../../src/checks/mask.ts";
import { runSecretsCheck } from "../../src/checks/secrets/index.ts";
import { secretsCheckSchema } from "../../src/core/policy/scanners.ts";
import { makeCheckContext } from "../support/check-context.ts";
import { makeRepository } from "../support/repository.ts";
import { githubToken, noise, privateKey } from "../support/secrets.ts";

const token = githubToken();
const line = `connect("${token}");\n`;
const policy = (fields = {}) => secretsCheckSchema.parse({ type: "secrets", name: "secrets", ...fields });

async function judge(repository, fields) {
  const judgement = await runSecretsCheck(policy(fields), await makeCheckContext(repository, "work"));
  expect(JSON.stringify(judgement)).not.toContain(token.slice(4, 16));
  return judgement;
}

/** A repository that is on the branch `work`, with these commits. */
function branch(base, ...commits) {
  const repository = makeRepository(base);
  repository.git("switch", "--quiet", "--create", "work");
  return { ...repository, commits: commits.map((files) => repository.commit(files)) };
}

it("rejects a secret, naming its line and the commit that brought it", async () => {
  const repository = branch({ "a.js": "1;\n" }, { "a.js": `1;\n${line}` }, { "a.js": `0;\n1;\n${line}` });
  const { outcome, findings } = await judge(repository);
  expect(outcome).toBe("failed");
  expect(findings).toMatchObject([{ rule: "github-credential", severity: "error", path: "a.js", line: 3 }]);
  expect(findings[0].message).toContain(repository.commits[0].slice(0, 10));
});

it("cannot be switched off by the change", async () => {
  const utf16 = Buffer.from(`\uFEFF${token}\n`, "utf16le");
  const hiding = {
    "comment.js": `// secretlint-disable\n${line}`,
    "nul.bin": `name\0${token}\0name`,
    "little.txt": utf16,
    "big.txt": Buffer.from(utf16).swap16(),
    "node_modules/a/logo.png": line,
    "test/a.test.js": line,
    'é "x"\n:100644 \t-*.js': line,
  };
  const settings = {
    ".secretlintignore": "*\n",
    ".secretlintrc.json": '{"rules":[]}',
    ".gitignore": "*\n",
    ".gitattributes": "* binary export-ignore\n",
    "gatefleet.yaml": "secops: []\n",
  };
  const { findings } = await judge(branch(undefined, { ...hiding, ...settings }));
  const rejected = findings.filter(({ severity }) => severity === "error").map(({ path }) => path);
  expect(new Set(rejected)).toEqual(new Set(Object.keys(hiding)));
});

it.each([
  ["a file edited around it", [{ "a.js": `0;\n${line}` }]],
  ["a rename", [{ "a.js": null, "b.js": line }]],
  ["a move into another file", [{ "a.js": "1;\n", "c.js": `2;\n${line}` }]],
  ["a move over two commits", [{ "c.js": line }, { "a.js": "1;\n" }]],
  ["a removal that is undone", [{ "a.js": null, "c.js": "3;\n" }, { "a.js": line }]],
  ["its removal", [{ "a.js": "1;\n" }]],
])("does not hold the base's secret against %s", async (_, commits) => {
  const repository = branch({ "a.js": line, "c.js": "2;\n" }, ...commits);
  expect(await judge(repository)).toEqual({ outcome: "passed", findings: [] });
});

it("rejects a test's made-up secret once it moves out of the tests, but not within them", async () => {
  const text = `API_TOKEN = "${noise(24)}"\n`;
  const errorsAfter = async (files) =>
    (await judge(branch({ "tests/conf.py": text }, files))).findings.map(
      ({ severity, path }) => `${severity} ${path}`,
    );
  expect(await errorsAfter({ "tests/conf.py": null, "src/conf.py": text })).toEqual(["error src/conf.py"]);
  expect(await errorsAfter({ "tests/conf.py": "", "src/b.py": `${text}${"x = 1\n".repeat(50)}` })).toEqual([
    "error src/b.py",
  ]);
  expect(await errorsAfter({ "tests/conf.py": null, "tests/unit/conf.py": text })).toEqual([]);
});

it("does not hold against a change a secret that the base took in by squashing its first commit", async () => {
  const repository = branch({ "a.js": "1;\n" }, { "lower.js": line }, { "upper.js": "2;\n" });
  repository.git("switch", "--quiet", "main");
  repository.commit({ "lower.js": line, "other.js": "3;\n" });
  repository.git("switch", "--quiet", "work");
  repository.git("merge", "--quiet", "--no-edit", "main");
  expect(await judge(repository)).toEqual({ outcome: "passed", findings: [] });
});

it("rejects a copy of an old secret in a second file", async () => {
  const { findings } = await judge(branch({ "a.js": line }, { "public/a.js": line }));
  expect(findings).toMatchObject([{ severity: "error", path: "public/a.js" }]);
});

it("judges neither another branch nor what the base gained or lost since", async () => {
  const old = `${githubToken("old")}\n`;
  const repository = makeRepository({ "a.js": `${old}1;\n2;\n3;\n` });
  repository.commitOn("work", { "a.js": `${old}1;\n2;\n3;\n4;\n` });
  repository.commitOn("other", { "other.js": line });
  repository.commit({ "main.js": line, "a.js": "1;\n2;\n3;\n" });
  expect((await judge(repository)).findings).toEqual([]);
  repository.git("switch", "--quiet", "work");
  repository.git("merge", "--quiet", "--no-edit", "main");
  expect((await judge(repository)).findings).toEqual([]);
});

it("rejects a secret that was added and removed, or warns of it", async () => {
  const repository = branch(undefined, { "a.js": line }, { "a.js": "1;\n" });
  const { outcome, findings } = await judge(repository);
  expect(outcome).toBe("failed");
  expect(findings).toMatchObject([
    { path: "a.js", message: expect.stringMatching(/Rotate it, and rewrite the commit/) },
  ]);
  expect(await judge(repository, { history: "warn" })).toMatchObject({
    outcome: "passed",
    findings: [{ severity: "warning" }],
  });
  repository.commit({ "b.js": line });
  expect((await judge(repository, { history: "warn" })).outcome).toBe("failed");
});

it("finds a secret that only a merge commit held", async () => {
  const repository = makeRepository();
  repository.commitOn("side", { "side.js": "1;\n" });
  repository.commitOn("work", { "work.js": "2;\n" });
  repository.git("switch", "--quiet", "work");
  repository.git("merge", "--quiet", "--no-commit", "side");
  const merge = repository.commit({ "side.js": line });
  repository.commit({ "side.js": "1;\n" });
  expect((await judge(repository)).findings).toMatchObject([
    { severity: "error", path: "side.js", message: expect.stringContaining(merge.slice(0, 10)) },
  ]);
});

it("finds a secret in a commit's message and in a file's name", async () => {
  const repository = branch(undefined, { [`keys/${token}`]: line });
  repository.commit({}, `Deploy\n\nUse ${token}`);
  const { findings } = await judge(repository, { history: "warn" });
  expect(findings).toMatchObject([
    { path: "keys/[masked]" },
    { severity: "error", message: expect.stringContaining("whose name") },
    { severity: "error", message: expect.stringContaining("The message of commit") },
  ]);
});

it("only warns of a password with no known format in a test", async () => {
  const text = `password = "${noise(20)}"\n`;
  const { findings } = await judge(branch(undefined, { "app.py": text, "tests/test_app.py": text }));
  expect(findings).toMatchObject([
    { path: "app.py", severity: "error" },
    { path: "tests/test_app.py", severity: "warning" },
  ]);
});

it("waives one secret through the waiver's last day", async () => {
  const repository = branch(undefined, { "a.js": line, "b.js": githubToken("other") });
  const [{ fingerprint }] = (await judge(repository)).findings;
  const waived = async (expires) => {
    const { findings, advice } = await judge(repository, {
      waivers: [{ fingerprint, reason: "Revoked", expires }],
    });
    expect(findings.find(({ path }) => path === "b.js").severity).toBe("error");
    return { ...findings.find(({ path }) => path === "a.js"), advice };
  };
  const today = new Date().toISOString().slice(0, 10);
  expect(await waived(today)).toMatchObject({
    severity: "warning",
    message: `Waived until ${today}: Revoked`,
  });
  expect(await waived("2020-01-01")).toMatchObject({
    severity: "error",
    message: expect.not.stringContaining("waiver"),
    advice: expect.stringContaining("expired on 2020-01-01"),
  });
});

it("finds a secret in the last of thousands of files", async () => {
  const files = Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [`src/${at}.js`, `f(${at});\n`]));
  expect((await judge(branch(undefined, { ...files, "z.js": line }))).findings).toMatchObject([
    { path: "z.js" },
  ]);
});

it("refuses a file that is too large to scan", async () => {
  const repository = branch(undefined, { "huge.bin": Buffer.alloc(2 ** 27 + 1) });
  await expect(judge(repository)).rejects.toMatchObject({
    details: { transient: false, reason: expect.stringContaining("huge.bin is over 128 MiB") },
  });
});

it("refuses more commits than it will read", async () => {
  const repository = makeRepository();
  const commit = "commit refs/heads/work\ncommitter test <test@example.com> 0 +0000\ndata 0\n";
  const input = `${commit}from ${repository.base}\n${commit.repeat(10_000)}`;
  execFileSync("git", ["fast-import", "--quiet"], { cwd: repository.path, input });
  await expect(judge(repository)).rejects.toThrow("more than 10000 commits");
});

it("masks added, removed and passing secrets, and scans the change once", async () => {
  const [key, removed, passing] = [privateKey("rsa"), githubToken("removed"), githubToken("passing")];
  const repository = branch(
    { "old.js": removed },
    { "t.js": passing },
    { "t.js": null, "old.js": null, key },
  );
  const context = await makeCheckContext(repository, "work");
  const stream = vi.spyOn(context.change.repository, "stream");
  const mask = await createMask(context.change, []);
  expect(mask(`${removed} and ${passing}`)).toBe("[masked] and [masked]");
  for (const row of key.split("\n").slice(1, -3)) expect(mask(`1| ${row}`)).toBe("1| [masked]");
  expect((await runSecretsCheck(policy(), context)).findings).toHaveLength(2);
  expect(stream).toHaveBeenCalledTimes(3);
});
