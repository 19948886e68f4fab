// `npm run chaos`. See docs/chaos.md.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { findViolations } from "./checker.ts";
import { findLandingViolations } from "./landing/checker.ts";
import { summarizeLanding } from "./landing/summary.ts";
import { openLandingWorkload } from "./landing/workload.ts";
import { runChaos } from "./run.ts";
import { summarize } from "./summary.ts";
import { openWorkload } from "./workload.ts";

const SCENARIOS = {
  gates: {
    open: openWorkload,
    judge: findViolations,
    report: summarize,
    usualFaults: 200,
    describe: ({ tasks, repositoryTasks }) => `${tasks} tasks, ${repositoryTasks} more with a repository`,
  },
  landing: {
    open: openLandingWorkload,
    judge: findLandingViolations,
    report: summarizeLanding,
    usualFaults: 66,
    describe: ({ changes, withoutLease }) =>
      `${changes} changes to land${withoutLease ? " with no lease" : ""}`,
  },
};

const FENCE = {
  file: "src/core/machine/attempts.js",
  text: "cycle?.attempt !== input.attempt",
  without: "!cycle",
};

function wholeNumber(text) {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number from 1 to 999999999.");
}

const program = new Command("npm run chaos --")
  .description("Runs tasks on four workers under faults, and checks the outcome. Exits 1 on a violation.")
  .option("--seed <number>", "chooses the tasks and the order of the faults", wholeNumber, 1)
  .option("--tasks <number>", "the least number of tasks with custom checks", wholeNumber, 2000)
  .option("--repository-tasks <number>", "the least number of tasks with a real repository", wholeNumber, 150)
  .addOption(
    new Option("--landing", "run landing queues instead of gates alone").conflicts([
      "tasks",
      "repositoryTasks",
    ]),
  )
  .option(
    "--changes <number>",
    "with --landing, the least number of changes that must land",
    wholeNumber,
    500,
  )
  .option(
    "--faults <number>",
    "how many faults must hit work in flight (default: 200, or 66 with --landing)",
    wholeNumber,
  )
  .option(
    "--without-lease",
    "with --landing, turn each push's lease into a plain force; the run must then fail",
  )
  .option("--without-fencing", "remove the check on the attempt from a scratch build; the run must then fail")
  .option("--build <folder>", "copy this build instead of compiling the source")
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2));
const { withoutFencing, landing, build: given, ...options } = program.parse().opts();
if (!landing && (options.withoutLease || program.getOptionValueSource("changes") === "cli"))
  program.error("--changes and --without-lease need --landing.");
const { open, judge, report, usualFaults, describe } = SCENARIOS[landing ? "landing" : "gates"];
options.faults ??= usualFaults;

// Inside the checkout, where it finds node_modules.
const build = resolve(".build", `chaos-${process.pid}`);
process.on("exit", () => rmSync(build, { recursive: true, force: true }));
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"])
  process.on(name, () => process.exit(128 + constants.signals[name]));
if (given) cpSync(given, build, { recursive: true });
else execFileSync("npm", ["run", "--silent", "build", "--", build], { stdio: "inherit" });

if (withoutFencing) {
  const parts = readFileSync(join(build, FENCE.file), "utf8").split(FENCE.text);
  if (parts.length !== 2) {
    program.error(
      `${FENCE.file} must hold "${FENCE.text}" exactly once. Update FENCE in test/chaos/main.ts.`,
    );
  }
  writeFileSync(join(build, FENCE.file), parts.join(FENCE.without));
}

const sandbox = process.env.GATEFLEET_SANDBOX || "bwrap";
console.log(
  `Seed ${options.seed}: ${describe(options)}, ${options.faults} faults, ` +
    `sandbox ${sandbox}${withoutFencing ? ", no fencing" : ""}.\n`,
);
const folder = mkdtempSync(join(tmpdir(), "gatefleet-chaos-"));
const started = performance.now();
const evidence = await runChaos(open, { build, folder, sandbox, ...options });
const violations = judge(evidence);
console.log(report(evidence, violations));

const [wrong, seconds] = [
  violations.length + evidence.complaints.length,
  Math.round((performance.now() - started) / 1000),
];
if (wrong === 0) {
  rmSync(folder, { recursive: true });
  console.log(`Passed in ${seconds} s.`);
} else {
  writeFileSync(join(folder, "evidence.json"), JSON.stringify({ ...evidence, violations }));
  console.log(`FAILED in ${seconds} s. Violations: ${wrong}. The evidence is in ${folder}`);
  process.exitCode = 1;
}
