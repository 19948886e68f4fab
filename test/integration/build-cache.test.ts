import { describe, expect, it } from "vitest";
import { has, hasSandbox } from "../support/programs.ts";
import { makeProject, sh } from "../support/workspaces.ts";

/** Runs a line on a commit as a check would, and returns its output. */
function checker({ gate }, line) {
  return async (head, request) => {
    const workspaces = await gate(head, request);
    const workspace = await workspaces.open({ forCommands: true, buildKey: line });
    const { output } = await sh(workspace, line, { timeoutSeconds: 300 });
    await workspaces.close();
    return output;
  };
}

describe.runIf(hasSandbox)("build caches", () => {
  it("are the base's, never a change's, and hold no test result or installed artifact", async () => {
    const project = makeProject({ name: "base" });
    const check = checker(
      project,
      `mkdir -p ~/.cache/go-build ~/.m2/repository/own ~/.m2/repository/other && cd ~
      echo $(ls .cache/go-build .m2/repository/*/* 2>/dev/null)
      touch .cache/go-build/$(cat /gatefleet/checkout/name) .m2/repository/own/maven-metadata-local.xml .m2/repository/other/a.jar`,
    );
    project.source.commitOn("change", { name: "change" });
    project.source.commitOn("c-code", { "a.h": "" });
    const COLD = ".cache/go-build:\n";
    const WARM = ".m2/repository/other/a.jar .cache/go-build: base testexpire.txt\n";
    expect([await check("change"), await check("change"), await check("main")]).toEqual([COLD, COLD, COLD]);
    expect([await check("change"), await check("change")]).toEqual([WARM, WARM]);
    expect(await check("c-code")).toBe(COLD);
    expect(await check("change", { passVariables: false })).toBe(COLD);
    expect(await check("change", { lineage: "another branch" })).toBe(COLD);
  });

  it.runIf(has("cargo"))(
    "never give cargo the base's code, however old the change's files seem",
    async () => {
      const project = makeProject({
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/main.rs": 'fn main() { println!("base") }\n',
      });
      const check = checker(
        project,
        "ls target/debug 2>/dev/null; touch -d 2001-01-01 src/main.rs; cargo run --quiet --offline",
      );
      project.source.commitOn("change", { "src/main.rs": 'fn main() { println!("change") }\n' });
      expect(await check("main")).toBe("base\n");
      expect(await check("change")).toBe("build\nincremental\nchange\n");
    },
  );
});
