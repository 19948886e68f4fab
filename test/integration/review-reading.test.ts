import { generateKeyPairSync } from "node:crypto";
import { symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, it } from "vitest";
import { createMask } from "../../src/checks/mask.ts";
import { makeCheckContext } from "../support/check-context.ts";
import { approve, byTurn, call, PROVIDERS, reject, together } from "../support/fake-model.ts";
import { makeRepository } from "../support/repository.ts";
import { faultFrom, makeChange, prepareReview, SECRET } from "../support/review.ts";
import { noise } from "../support/secrets.ts";
import { temporaryFolder } from "../support/temporary.ts";

const lines = (count, label) =>
  Array.from({ length: count }, (_, index) => `${label} ${index + 1};\n`).join("");
const unquote = (text) => text.replace(/^<untrusted-\w+>\n|\n<\/untrusted-\w+>$/g, "");
const read = (path, more) => call("read_file", { path, ...more });
const search = (text, more) => call("search_files", { text, ...more });
const page = (number) => call("read_diff", { page: number });
const pageCount = ({ text }) => Number(/Page 1 of (\d+)/.exec(text)[1]);
const SMALL = { contextTokens: 16_000 };

describe.each(PROVIDERS)("a reviewer over %s", (provider) => {
  /** The results of making these calls, one a turn. */
  async function resultsOf(source, ...calls) {
    const review = await prepareReview(provider, [...calls, reject("Done.")], { source });
    await review.run();
    return review.requests.slice(1).map(({ results }) => unquote(results[0]));
  }

  it("reads, lists and searches the repository, whatever its files are called", async () => {
    const source = makeChange(
      {
        "src/a.js": "one\nTwo (x)\n",
        "src/deep/é b.js": "two (x)\n",
        "--help": "flag\n",
        ":(top)*": "magic\n",
      },
      { "src/a.js": "old\n" },
    );
    expect(
      await resultsOf(
        source,
        read("./src/a.js"),
        read("src/a.js", { start: 2 }),
        read("src/a.js", { beforeChange: true }),
        read("--help"),
        read(":(top)*"),
        call("list_files", { path: "src/" }),
        call("list_files", { path: "src", recursive: true }),
        search("two (x)"),
        search("two (x)", { ignoreCase: true, path: "src/a.js" }),
        search("--help", { path: "." }),
      ),
    ).toEqual([
      "1\tone\n2\tTwo (x)",
      "2\tTwo (x)",
      "1\told",
      "1\tflag",
      "1\tmagic",
      "file\tsrc/a.js\nfolder\tsrc/deep",
      "file\tsrc/a.js\nfile\tsrc/deep/é b.js",
      "src/deep/é b.js:1: two (x)",
      "src/a.js:2: Two (x)",
      "[No matches.]",
    ]);
  });

  it("reaches nothing outside the repository", async () => {
    const outside = temporaryFolder();
    const file = join(outside, "private.txt");
    writeFileSync(file, "kept outside\n");
    const source = makeRepository();
    symlinkSync(file, join(source.path, "link"));
    symlinkSync(outside, join(source.path, "folder"));
    source.commitOn("work", {});
    const refused = expect.stringContaining("inside the repository");
    const missing = expect.stringContaining("There is no such");
    expect(
      await resultsOf(
        source,
        read(file),
        read(`a/../${relative(source.path, file)}`),
        read("a\0b"),
        call("list_files", { path: ".." }),
        search("kept", { path: "/" }),
        read("folder/private.txt"),
        read(".git/config"),
        call("list_files", { path: "folder" }),
        read("link"),
        search("kept"),
      ),
    ).toEqual([
      ...Array(5).fill(refused),
      ...Array(3).fill(missing),
      `[A symbolic link, not followed, to] ${file}`,
      "[No matches.]",
    ]);
  });

  it("gets bounded results that say what is missing", async () => {
    const source = makeChange(undefined, { "long.txt": lines(9000, "line"), "huge.txt": "x".repeat(5e6) });
    const results = await resultsOf(
      source,
      read("long.txt"),
      search("line"),
      read("huge.txt"),
      search("xxx"),
    );
    expect(Math.max(...results.map((result) => result.length))).toBeLessThan(24_100);
    const [, last, next] = /line (\d+);\n\[9000 lines in all. Go on with start: (\d+)/.exec(results[0]);
    expect(Number(next)).toBe(Number(last) + 1);
    expect(results[1]).toContain("There are more matches");
    expect(results[2]).toContain("too large to read");
    expect(results[3]).toContain("1 file too large to search");
  });

  it("sees no part of a secret, where text is cut or by searching for it", async () => {
    const padded = `${"x".repeat(990)}${SECRET}${"😀".repeat(2000)}\n`;
    const source = makeChange({ "a.txt": padded, [`${SECRET}.txt`]: "y\n" });
    const results = await resultsOf(
      source,
      read("a.txt"),
      search("xhunter"),
      search("y"),
      call("list_files"),
    );
    expect(results.join()).not.toContain("hunt");
    expect(results[0]).toContain("characters left out");
    expect(results[1]).toBe("[No matches.]");
  });

  it("sees no secret that is on the base, in a file or by searching for it", async () => {
    const value = noise(24);
    const source = makeChange({ "a.txt": "a\n" }, { "deploy.env": `HOST=shop\nAPI_TOKEN=${value}\n` });
    const calls = [read("deploy.env"), search("API_TOKEN"), search(value.slice(0, 6))];
    expect(await resultsOf(source, ...calls)).toEqual([
      "1\tHOST=shop\n2\tAPI_TOKEN=[masked]",
      "deploy.env:2: API_TOKEN=[masked]",
      "[No matches.]",
    ]);
  });

  it("sees no line of a private key that the change adds, under the real mask", async () => {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const pem = privateKey.export({ type: "pkcs8", format: "pem" });
    const body = pem.trim().split("\n").slice(1, -1);
    const source = makeChange({ "key.pem": `${pem.toString()}after\n` });
    const mask = await createMask((await makeCheckContext(source, "work")).change, []);
    const script = [together(read("key.pem"), search(body[1].slice(0, 12))), approve()];
    const review = await prepareReview(provider, script, { source, context: { mask } });
    await review.run();
    const { text, results } = review.requests[1];
    for (const line of body) expect(text).not.toContain(line);
    expect(results.map(unquote)).toEqual([expect.stringContaining("6\tafter"), "[No matches.]"]);
  });

  describe("with a diff of many pages", () => {
    const change = () =>
      makeChange({
        "a.txt": lines(6000, "row"),
        "b.txt": `${`😀${SECRET}`.repeat(3000)}\n`,
        "z.txt": "last\n",
      });

    it("is given all of it, in prompts that fit the window", async () => {
      const script = (request) =>
        request.turn + 1 < pageCount(request) ? page(request.turn + 2) : approve();
      const source = change();
      const review = await prepareReview(provider, script, { source, model: SMALL });
      expect((await review.run()).outcome).toBe("passed");
      const pages = review.requests.map(({ last }) => /of the diff:\n<(\S+)>\n(.*)\n<\/\1>/s.exec(last)[2]);
      expect(pages.length).toBeGreaterThan(10);
      expect(pages.join("").trim()).toBe(source.git("diff", "main", "work").replaceAll(SECRET, "[masked]"));
      expect(Math.max(...review.requests.map(({ text }) => text.length))).toBeLessThan(40_000);
      expect(review.requests.at(-1).text).toContain("dropped to make room");
    });

    it("cannot approve with a page that it has not been sent, but can reject", async () => {
      const source = makeChange({ "a.txt": lines(2600, "row") });
      const script = byTurn(
        approve(),
        { ...page(4), cutOff: true },
        together(page(2), page(3), page(4)),
        approve(),
        together(page(4), approve()),
        page(5),
        approve(),
      );
      const review = await prepareReview(provider, script, { source, model: SMALL });
      expect((await review.run()).outcome).toBe("passed");
      expect(review.requests.slice(1).map(({ results }) => results.at(-1))).toEqual(
        ["unread: 2, 3, 4.", "cut off", "results are full", "unread: 4.", "only call", "has 4 pages"].map(
          (text) => expect.stringContaining(text),
        ),
      );
      const early = await prepareReview(provider, [reject("Bad.")], { source, model: SMALL });
      expect((await early.run()).outcome).toBe("failed");
    });

    it("pays nothing for one that it could never finish", async () => {
      const review = await prepareReview(provider, [approve()], { source: change(), model: SMALL });
      const lasting = (text) => ({
        transient: false,
        origin: "model",
        reason: expect.stringContaining(text),
      });
      expect(await faultFrom(review.run({ maxIterations: 3 }))).toEqual(lasting("more than 5 pages"));
      expect(await faultFrom(review.run({ tokensUsed: 1_990_000 }))).toEqual(lasting("The diff alone"));
      expect(review.requests).toEqual([]);
    });
  });
});
