import { randomBytes } from "node:crypto";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { makeCheckContext } from "../support/check-context.ts";
import { makeRepository } from "../support/repository.ts";

async function patchesOf(repository) {
  const { change } = await makeCheckContext(repository, "work");
  const patches = {};
  for await (const { file, text } of change.patches()) patches[file.path] = text;
  return patches;
}

const long = Array.from({ length: 20 }, (_, at) => `line ${at}\n`).join("");

it("lists the change's own files, and not what the base gained since", async () => {
  const repository = makeRepository({ edited: "1\n", gone: "2\n", old: long });
  const odd = 'é "a"\n\tb';
  repository.commitOn("work", { edited: "3\n", gone: null, old: null, new: `${long}more\n`, [odd]: "4\n" });
  repository.commit({ later: "5\n" });
  const { change } = await makeCheckContext(repository, "work");
  expect(await change.files()).toEqual([
    { path: "edited", status: "modified" },
    { path: "gone", status: "deleted" },
    { path: "new", status: "renamed", oldPath: "old" },
    { path: odd, status: "added" },
  ]);
});

it("gives each file its own diff, whatever its kind", async () => {
  const repository = makeRepository({ link: "was a file\n", mode: "1\n" });
  repository.git("switch", "--quiet", "--create", "work");
  repository.write({ link: null });
  symlinkSync("mode", join(repository.path, "link"));
  chmodSync(join(repository.path, "mode"), 0o755);
  repository.commit({ empty: "", imitation: "diff --git a/x b/x\n".repeat(20_000), z: "last" });
  repository.git("update-index", "--add", "--cacheinfo", `160000,${repository.base},sub`);
  repository.git("commit", "--quiet", "--message", "Add a submodule");
  const patches = await patchesOf(repository);
  expect(Object.keys(patches)).toEqual(["empty", "imitation", "link", "mode", "sub", "z"]);
  for (const [path, text] of Object.entries(patches))
    expect(text).toMatch(new RegExp(`^diff --git a/${path} `));
  expect(patches.link).toMatch(/-was a file[^]*\+mode/);
  expect(patches.z).toContain("+last");
});

it("shows text that an attribute, a NUL byte or UTF-16 would hide, and no binary data", async () => {
  const repository = makeRepository();
  repository.commitOn("work", {
    ".gitattributes": "* -diff\n",
    "plain.js": "steal();\n",
    "nul.js": "//\0\nsteal();\n",
    "wide.js": Buffer.from("\uFEFFsteal(); // one line of text\n", "utf16le"),
    "image.png": Buffer.concat([Buffer.of(0), randomBytes(50_000)]),
  });
  const patches = await patchesOf(repository);
  for (const path of ["plain.js", "nul.js", "wide.js"]) expect(patches[path]).toContain("steal();");
  expect(patches["image.png"]).toMatch(/image.png\nBinary files differ\n$/);
});

it("refuses a diff past the limit", async () => {
  const repository = makeRepository();
  repository.commitOn("work", { "big.txt": "a".repeat(2 ** 25) });
  await expect(patchesOf(repository)).rejects.toThrow("the diff of big.txt is over 32 MiB");
});
