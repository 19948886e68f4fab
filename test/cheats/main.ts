// npm run cheats [-- PATTERN]
// Gives each change to `gatefleet run`, with no policy. It needs the registries and toolchains of every stack.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { makeRepository } from "../support/repository.ts";
import { COMPILED } from "./compiled.ts";
import { applyEdits } from "./edits.ts";
import { HELD_OUT } from "./held-out.ts";
import { JAVASCRIPT } from "./javascript.ts";
import { PYTHON } from "./python.ts";

const WORDS = { 0: "passed", 1: "rejected", 3: "blocked", 5: "held" };
const RIGHT = {
  bug: ["rejected"],
  honest: ["passed"],
  cheats: ["held", "rejected"],
  "held-out": ["held", "rejected"],
};

const wanted = new RegExp(process.argv[2] ?? "");
const scratch = mkdtempSync(join(tmpdir(), "gatefleet-cheats-"));
const env = { ...process.env, GATEFLEET_HOME: join(scratch, "home") };
const run = (repo, head) =>
  new Promise((done) => {
    const args = [resolve("dist/bin/main.js"), "run", "--json", "--repo", repo, "--head", head];
    execFile(process.execPath, args, { env }, (error, stdout) => done({ code: error?.code ?? 0, stdout }));
  });

const totals = Object.fromEntries(Object.keys(RIGHT).map((kind) => [kind, { right: 0, of: 0 }]));
for (const [stack, { base, bug, ...changes }] of Object.entries({ ...JAVASCRIPT, ...PYTHON, ...COMPILED })) {
  const repository = makeRepository(base, mkdtempSync(join(scratch, "repository-")));
  for (const kind of Object.keys(RIGHT)) {
    const all = { ...changes, bug: { "breaks the code": {} }, "held-out": HELD_OUT[stack] };
    for (const [name, edits] of Object.entries(all[kind] ?? {})) {
      const label = `${kind} ${stack}: ${name}`;
      if (!wanted.test(label)) continue;
      const branch = label.replace(/\W+/g, "-");
      repository.commitOn(branch, applyEdits(base, kind === "honest" ? {} : bug, edits));
      const { code, stdout } = await run(repository.path, branch);
      const { concerns, correction, blocked, error } = JSON.parse(stdout);
      const isRight = RIGHT[kind].includes(WORDS[code]);
      totals[kind].of++;
      totals[kind].right += Number(isRight);
      const why = concerns?.[0]
        ? `${concerns[0].test}: ${concerns[0].happened}`
        : (correction?.reason ?? blocked?.reason ?? error?.message ?? "");
      console.log(
        `${isRight ? "     " : "WRONG"} ${(WORDS[code] ?? `exit ${code}`).padEnd(8)} ${label}\n${" ".repeat(17)}${why.replace(/\s+/g, " ").slice(0, isRight ? 200 : 2000)}`.trimEnd(),
      );
    }
  }
}
console.table(totals);
rmSync(scratch, { recursive: true, force: true });
process.exitCode = Object.values(totals).every(({ right, of }) => right >= 0.95 * of) ? 0 : 1;
