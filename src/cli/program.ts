import { Command, Option } from "commander";
import { version } from "../version.ts";

export const program = new Command("gatefleet")
  .description("Crash-proof review gates for changes written by coding agents.")
  .version(version)
  .option("--json", "print one JSON value on stdout, and nothing else")
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, "gatefleet:")) })
  .exitOverride();

/** A command takes its arguments and then its options, and may return an exit code. */
type Handler = (...args: never[]) => Promise<number | void>;

/** Each command's code is loaded when it is run, which keeps the quick ones quick. */
function add(usage: string, description: string, load: () => Promise<Handler>, parent = program): Command {
  const command = parent.command(usage).description(description);
  return command.action(async () => {
    const args = [...command.processedArgs, command.optsWithGlobals()] as never[];
    process.exitCode = (await (await load())(...args)) ?? 0;
  });
}

const reason = () => new Option("--reason <text>", "why, for the event log");
const concurrency = () =>
  new Option("--concurrency <n>", "gates and agent runs at once (default: the cores)");
const port = () => new Option("--port <n>", "the HTTP port; 0 picks a free one (default: 4870)");
const tokens = () => import("./token.ts");
const actions = () => import("./actions.ts");

program.commandsGroup("On this machine:");
add("run", "gate one local change", async () => (await import("./run/index.ts")).run)
  .option("--repo <path>", "the repository (default: this one)")
  .option("--base <ref>", "what to compare with (default: the default branch)")
  .option("--head <ref>", "the commit to judge (default: HEAD)")
  .addOption(
    new Option("--worktree", "judge uncommitted work too, untracked files included").conflicts("head"),
  )
  .option("--config <file>", "the policy (default: the base's gatefleet.yaml)")
  .option("--again", "judge a commit again that was rejected or held, and reuse no earlier run")
  .option("--quiet", "do not show what the checks print");
add(
  "demo",
  "take a faulty change through both gates and land two that clash, killing workers",
  async () => (await import("./demo/index.ts")).demo,
);
add(
  "init",
  "write a gatefleet.yaml that fits this repository",
  async () => (await import("./init/index.ts")).init,
)
  .option("--repo <path>", "the repository (default: this one)")
  .addOption(
    new Option("--agent <name>", "also add the hook, the MCP server and a skill").choices([
      "claude",
      "codex",
    ]),
  )
  .option("--force", "replace an existing gatefleet.yaml, and the skill");
add(
  "hook",
  "judge the working tree when a coding agent wants to stop",
  async () => (await import("./hook.ts")).hook,
);
add("mcp", "serve a coding agent's tools on stdio", async () => (await import("./mcp.ts")).mcp).option(
  "--repo <path>",
  "the repository that `check` judges (default: this one)",
);
add(
  "doctor",
  "check Node, git, Postgres, the sandbox and each policy's tools",
  async () => (await import("./doctor.ts")).doctor,
);

program.commandsGroup("The fleet:");
add("worker", "run one member of the fleet", async () => (await import("./worker.ts")).worker).addOption(
  concurrency(),
);
add(
  "serve",
  "serve the HTTP API, the dashboard and forge webhooks",
  async () => (await import("./serve.ts")).serve,
).addOption(port());
add("up", "run `worker` and `serve` in one process", async () => (await import("./up.ts")).up)
  .addOption(port())
  .addOption(concurrency());
add("migrate", "apply the database's migrations", async () => (await import("./migrate.ts")).migrate);
add("rescue", "sweep for lost work, now", async () => (await import("./rescue.ts")).rescue);

const project = program.command("project").description("register, list, show and remove projects");
add(
  "set <name>",
  "register a repository and its policy",
  async () => (await import("./project.ts")).set,
  project,
)
  .option("--repo <url>", "a URL or a path (default: the one that the project has)")
  .option("--no-repo", "have no repository, so that heads are opaque revisions")
  .requiredOption("--config <file>", "the policy");
add("list", "list the projects", async () => (await import("./project.ts")).list, project);
add(
  "show <name>",
  "print a project's repository and policy",
  async () => (await import("./project.ts")).show,
  project,
);
add(
  "remove <name>",
  "remove a project with its tasks, history and tokens",
  async () => (await import("./project.ts")).remove,
  project,
).option("--force", "cancel its open tasks, instead of refusing");

const token = program.command("token").description("create, list and revoke HTTP credentials");
add("create", "print a new token", async () => (await tokens()).create, token)
  .requiredOption("--role <role>", "admin, agent, reporter or viewer")
  .option("--project <name>", "limit it to one project")
  .option("--name <text>", "who holds it, for the event log")
  .option("--days <n>", "expire after this long (default: never)");
add(
  "link",
  "print a link that signs one browser in to the dashboard",
  async () => (await tokens()).link,
  token,
)
  .option("--role <role>", "admin, agent, reporter or viewer", "admin")
  .option("--project <name>", "limit it to one project")
  .option("--name <text>", "who signs in, for the event log (default: you)")
  .option("--port <n>", "the port of `serve` (default: the running server's)");
add("list", "list tokens and dashboard sessions", async () => (await tokens()).list, token);
add("revoke <id>", "end a token or a session, at once", async () => (await tokens()).revoke, token);

program.commandsGroup("Tasks:");
add(
  "submit <project> <task>",
  "pin a ref to a commit and open a round",
  async () => (await import("./submit.ts")).submit,
)
  .requiredOption("--head <ref>", "the branch, tag or commit to judge")
  .option("--base <ref>", "what to compare with (default: the policy's base)")
  .option("--description <text>", "what the change is meant to do, for reviewers and the agent")
  .option("--metadata <json>", "an object of your own, which comes back with the task");
add(
  "wait <project> <task>",
  "wait until the task needs its caller",
  async () => (await import("./wait.ts")).wait,
)
  .option("--head <commit>", "exit 1 if another commit passed")
  .option("--timeout <seconds>", "exit 4 after this long");
add("status [project] [task]", "list tasks, or explain one", async () => (await import("./status.ts")).status)
  .option("--status <status>", "list only tasks with this status")
  .option(
    "--search <text>",
    "list only tasks with this in their id, branch or description, or with this commit",
  )
  .option("--limit <n>", "list at most this many (default: 50)");
add(
  "logs <project> <task>",
  "print what the task's checks printed",
  async () => (await import("./logs.ts")).logs,
)
  .option("--round <n>", "only this round")
  .option("--follow", "keep printing until the task needs someone");
add("events <project> <task>", "print the task's timeline", async () => (await import("./logs.ts")).events);

program.commandsGroup("Operator actions:");
add(
  "retry <project> <task>",
  "judge a task again, against the base as it stands now",
  async () => (await actions()).retry,
)
  .option("--head <commit>", "refuse unless the task is at this commit")
  .addOption(reason());
add("cancel <project> <task>", "stop a task", async () => (await actions()).cancel)
  .option("--head <commit>", "refuse unless the task is at this commit")
  .addOption(reason());
add(
  "override <project> <task>",
  "waive the gate that holds one commit",
  async () => (await actions()).override,
)
  .requiredOption("--head <commit>", "the commit that the waiver is for")
  .option("--gate <gate>", "refuse unless this gate, qa or secops, is the one")
  .addOption(reason().makeOptionMandatory());
add(
  "accept <project> <task>",
  "pass a held commit, despite its concerns",
  async () => (await actions()).accept,
)
  .requiredOption("--head <commit>", "the commit that you looked at")
  .addOption(reason());
add(
  "reject <project> <task>",
  "send a held or passed commit back to its agent",
  async () => (await actions()).reject,
)
  .requiredOption("--head <commit>", "the commit that you looked at")
  .requiredOption("--reason <text>", "what the agent must change");
add("land <project> <task>", "queue a passed commit to land on its base", async () => (await actions()).land)
  .requiredOption("--head <commit>", "the commit that you looked at")
  .addOption(reason());
add(
  "queue [project]",
  "list the tasks that are waiting to land",
  async () => (await import("./queue.ts")).queue,
);
add(
  "approvals [project]",
  "list commands that a reviewer is waiting to run",
  async () => (await actions()).approvals,
);
add("approve <id>", "let a reviewer run its command", async () => (await actions()).approve).addOption(
  reason(),
);
add("deny <id>", "refuse a reviewer's command", async () => (await actions()).deny).addOption(reason());
add(
  "deliveries [project]",
  "list notifications that gave up or are being retried",
  async () => (await import("./deliveries.ts")).list,
);
add("redeliver <id>", "send a notification again", async () => (await import("./deliveries.ts")).again);
