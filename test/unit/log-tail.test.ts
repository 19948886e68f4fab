import { expect, it } from "vitest";
import { LogTail } from "../../src/cli/log-tail.ts";
import { BoundedOutput } from "../../src/process/output.ts";

it("gives every line once, also after the log's middle is left out", () => {
  const [tail, log] = [new LogTail(), new BoundedOutput()];
  let [printed, followed] = ["", ""];
  for (let step = 0; step < 40; step++) {
    const text = Array.from({ length: 1000 }, (_, line) => `step ${step}, line ${line}\n`).join("");
    log.add(Buffer.from(text));
    printed += text;
    followed += tail.gained({ id: "a", output: log.text() });
  }
  expect(log.text()).toContain("bytes left out");
  expect(followed === printed).toBe(true);
});
