import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { BIN, median, sample, scratch, timeMs } from "./harness.ts";
import { makeRepository, policyOf } from "./repository.ts";

/** The whole `gatefleet hook` process, with a check that takes no time. */
export async function hook() {
  const figures = {};
  for (const files of [300, 3000, 30_000]) {
    const policy = { ...policyOf("grep -q good state"), maxCorrections: 1000 };
    const { path } = makeRepository(files, { state: "good\n", "gatefleet.yaml": JSON.stringify(policy) });
    const env = { ...process.env, GATEFLEET_HOME: scratch() };
    const input = JSON.stringify({ session_id: "bench", cwd: path });
    const stop = (expected) =>
      timeMs(() => {
        const said = execFileSync(process.execPath, [BIN, "hook"], {
          env,
          input,
          encoding: "utf8",
          stdio: "pipe",
        });
        if (!expected.test(said)) throw new Error(`The hook said: ${said}`);
      });
    function edit(word, index) {
      writeFileSync(join(path, "state"), `${word} ${index}\n`);
      return stop(word === "good" ? /^$/ : /"block"/);
    }
    const label = (what) => `ms, ${files.toLocaleString("en")} files, ${what}`;
    figures[label("the first time")] = await edit("good", "first");
    figures[label("a pass")] = median(await sample(7, (index) => edit("good", index)));
    figures[label("a rejection")] = median(await sample(7, (index) => edit("bad", index)));
    figures[label("nothing changed")] = median(await sample(9, () => stop(/"block"/)));
  }
  return figures;
}
