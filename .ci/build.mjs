// Compiles the source into a folder (default: dist) and copies in the files that it reads at run time.
// Types are checked by `npm run typecheck`.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "./bundle.mjs";

const outDir = process.argv[2] ?? "dist";

rmSync(outDir, { recursive: true, force: true });
execFileSync("tsc", ["--noCheck", "--outDir", outDir], { stdio: "inherit" });
for (const folder of ["src", "db"]) {
  cpSync(folder, join(outDir, folder), { recursive: true, filter: (path) => !path.endsWith(".ts") });
}
await bundle(outDir);
chmodSync(join(outDir, "bin/main.js"), 0o755);
