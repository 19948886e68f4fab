import { describe, expect, it } from "vitest";
import { approve, byTurn, call, PROVIDERS, reject, runCommand, together } from "../support/fake-model.ts";
import { hasSandbox } from "../support/programs.ts";
import { faultFrom, makeChange, prepareReview, SECRET } from "../support/review.ts";
import { noise } from "../support/secrets.ts";

const approved = (command) => ({ command, approved: true });

describe.each(PROVIDERS)("a reviewer's commands over %s", (provider) => {
  it("run at once if allowed, in one checkout, and do not change what it reads", async () => {
    const allowCommands = ["echo forged > sum.js", "cat sum.js; exit 3"];
    const script = [
      together(...allowCommands.map(runCommand), call("read_file", { path: "sum.js" })),
      approve(),
    ];
    const review = await prepareReview(provider, script, { check: { allowCommands } });
    expect((await review.run()).outcome).toBe("passed");
    expect(review.requests[1].results).toEqual([
      expect.stringContaining("exited with code 0"),
      expect.stringMatching(/exited with code 3.*forged/s),
      expect.stringContaining("a - b"),
    ]);
    expect(review.checkouts).toBe(1);
  });

  it.runIf(hasSandbox)("run in the sandbox, without the key, and their output is masked", async () => {
    const command = 'cat note; echo "key=[$FAKE_MODEL_KEY]"; false';
    const review = await prepareReview(provider, [runCommand(command), approve()], {
      source: makeChange({ note: `${SECRET}\n` }),
      check: { allowCommands: [command] },
      context: { sandbox: "bwrap" },
    });
    await review.run();
    expect(review.requests[1].last).toMatch(/\[masked\]\nkey=\[\]/s);
    expect(review.requests[1].last).not.toContain("sandbox");
  });

  it.runIf(hasSandbox)("say when the sandbox may be why they fail, but not how to grant more", async () => {
    const command = "touch /usr/made";
    const review = await prepareReview(provider, [runCommand(command), approve()], {
      check: { allowCommands: [command] },
      context: { sandbox: "bwrap" },
    });
    await review.run();
    expect(review.requests[1].last).toContain("sandbox may be the cause");
    expect(review.requests[1].last).not.toContain("mounts");
  });

  it("show no secret that is on the base", async () => {
    const source = makeChange({ note: "new\n" }, { "deploy.env": `API_TOKEN=${noise(24)}\n` });
    const check = { allowCommands: ["cat deploy.env"] };
    const review = await prepareReview(provider, [runCommand("cat deploy.env"), approve()], {
      source,
      check,
    });
    await review.run();
    expect(review.requests[1].last).toContain("API_TOKEN=[masked]\n");
  });

  it("are stopped at their own time-out, which the model is told", async () => {
    const check = { allowCommands: ["sleep 600"], commandTimeoutSeconds: 0.1 };
    const review = await prepareReview(provider, [runCommand("sleep 600"), reject("It hangs.")], { check });
    expect((await review.run()).outcome).toBe("failed");
    expect(review.requests[1].last).toContain("stopped after 0.1 seconds");
  });

  it.each(["echo ok; echo more", "echo ok more", "echo"])("wait for approval of `%s`", async (command) => {
    const review = await prepareReview(provider, [runCommand(command)], {
      check: { allowCommands: ["echo ok"] },
    });
    expect(await review.run({ answers: [approved("echo other")] })).toMatchObject({
      outcome: "parked",
      command,
      timeoutSeconds: 86_400,
    });
    expect(review.checkouts).toBe(0);
  });

  it("wait twice in a turn and again later, and no turn is paid for twice", async () => {
    const script = byTurn(
      together(runCommand("echo one"), call("list_files"), runCommand("echo two")),
      runCommand("echo three"),
      approve(),
    );
    const review = await prepareReview(provider, script);
    const answers = [approved("echo one"), { command: "echo two", approved: false, reason: "Not today." }];
    const first = await review.run();
    const second = await review.run({ memory: first.memory, answers: answers.slice(0, 1) });
    const third = await review.run({ memory: second.memory, answers });
    const last = await review.run({ memory: third.memory, answers: [...answers, approved("echo three")] });

    expect([first, second, third].map(({ command }) => command)).toEqual([
      "echo one",
      "echo two",
      "echo three",
    ]);
    expect(last).toEqual({ outcome: "passed", findings: [], tokens: 330 });
    expect(review.requests.map(({ turn }) => turn)).toEqual([0, 1, 2]);
    expect(review.requests[1].results).toEqual([
      expect.stringContaining("\none\n"),
      expect.stringContaining("sum.js"),
      expect.stringMatching(/denied.*Not today\./),
    ]);
  });

  it("start again without the memory, and answers already given apply", async () => {
    const review = await prepareReview(provider, byTurn(runCommand("echo one"), approve()));
    await review.run();
    expect((await review.run({ answers: [approved("echo one")] })).outcome).toBe("passed");
    expect(review.requests.map(({ turn }) => turn)).toEqual([0, 0, 1]);
  });

  it("resume each of two waiting tasks with its own answer", async () => {
    const script = ({ turn, last }) =>
      turn === 0
        ? runCommand("echo hello")
        : last.includes("denied")
          ? reject("Could not run it.")
          : approve();
    const review = await prepareReview(provider, script);
    const [one, two] = await Promise.all([review.run(), review.run()]);
    const endings = await Promise.all([
      review.run({ memory: two.memory, answers: [{ command: "echo hello", approved: false }] }),
      review.run({ memory: one.memory, answers: [approved("echo hello")] }),
    ]);
    expect(endings).toMatchObject([
      { outcome: "failed", tokens: 220 },
      { outcome: "passed", tokens: 220 },
    ]);
  });

  it("count turns across waits, and ask nobody when no turn is left", async () => {
    const review = await prepareReview(provider, ({ turn }) => runCommand(`echo ${turn}`));
    const { memory } = await review.run({ maxIterations: 2 });
    const fault = await faultFrom(review.run({ maxIterations: 2, memory, answers: [approved("echo 0")] }));
    expect(fault.reason).toContain("no valid verdict in 2 turns");
  });

  it("are not put to a person who could not see them whole", async () => {
    const commands = ["echo a\necho b", "echo \u202eb", `echo ${SECRET}`, `echo ${"a".repeat(1000)}`];
    const script = [
      together(...commands.map(runCommand)),
      { ...runCommand("rm -r bui"), cutOff: true },
      approve(),
    ];
    const review = await prepareReview(provider, script);
    expect((await review.run()).outcome).toBe("passed");
    expect(review.requests[1].results).toEqual(
      commands.map(() => expect.stringContaining("must be one line")),
    );
    expect(review.checkouts).toBe(0);
  });
});
