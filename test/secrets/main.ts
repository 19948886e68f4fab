// npm run secrets [-- FOLDER ...]
// Gives the samples to the scan, and to those of its rivals that are on the PATH. Then scans the folders' files.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { isDoubtful } from "../../src/checks/secrets/leaks.ts";
import { scanContent } from "../../src/checks/secrets/scan-content.ts";
import { RIVALS } from "./rivals.ts";
import { isRejected, readSamples } from "./samples.ts";

for (const set of process.argv.length > 2 ? [] : ["first", "held-out"]) {
  const samples = await readSamples(set);
  const folder = mkdtempSync(join(tmpdir(), "gatefleet-"));
  const all = Object.entries(samples).flatMap(([kind, some], group) =>
    // The folder's name must not tell a scanner the label.
    some.map((sample) => ({ ...sample, kind, file: join(String(group), sample.name) })),
  );
  const ours = new Set();
  for (const sample of all) {
    mkdirSync(dirname(join(folder, sample.file)), { recursive: true });
    writeFileSync(join(folder, sample.file), sample.text);
    if (await isRejected(sample)) ours.add(sample.file);
  }
  console.log(`\n${set}: ${samples.secrets.length} secrets, ${samples.lookalikes.length} lookalikes`);
  for (const [name, scan] of Object.entries({ gatefleet: () => ours, ...RIVALS })) {
    const flagged = scan(folder);
    const count = (kind, isFlagged) =>
      all.filter((sample) => sample.kind === kind && flagged.has(sample.file) === isFlagged).length;
    const result = flagged
      ? `missed ${count("secrets", false)}, false alarms ${count("lookalikes", true)}`
      : "not installed";
    console.log(`  ${name.padEnd(15)} ${result}`);
  }
  rmSync(folder, { recursive: true });
}

for (const folder of process.argv.slice(2)) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  let [bytes, cpuMs, rejected] = [0, 0, 0];
  for (const { parentPath, name } of files) {
    const [path, content] = [relative(folder, join(parentPath, name)), readFileSync(join(parentPath, name))];
    const [found, before] = [[], process.cpuUsage()];
    for await (const secret of scanContent(content, async () => {})) found.push(secret);
    cpuMs += process.cpuUsage(before).user / 1000;
    bytes += content.length;
    const first = found.find((secret) => !isDoubtful({ ...secret, path }));
    if (!first) continue;
    rejected++;
    console.log(`  ${path}:${first.line} ${first.rule}`);
  }
  console.log(
    `${folder}: ${rejected} of ${files.length} files rejected, ${Math.round(bytes / 1e6)} MB in ${Math.round(cpuMs)} ms`,
  );
}
