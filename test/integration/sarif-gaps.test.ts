import { describe, expect, it } from "vitest";
import { result, sarif, sarifFrom, scanChange } from "../support/sarif.ts";

const notifying = (...toolExecutionNotifications) => ({
  invocations: [{ executionSuccessful: true, toolExecutionNotifications }],
});
const warning = (text) => ({ level: "warning", message: { text } });
const warned = (rule, ...paths) => ({
  outcome: "passed",
  findings: paths.map((path) => ({ rule, severity: "warning", ...(path && { path }) })),
});

it.each(["error", "warning"])(
  "is broken by a touched file at the level %s, and warns of another",
  async (level) => {
    const out = sarif([], notifying(result("a", 1, { level }), result("a", 2, { level })));
    await expect(scanChange({ a: "1" }, { a: "2", out })).rejects.toThrow("failed on a");
    expect(await scanChange({ a: "1" }, { out })).toMatchObject(warned("not-scanned", "a"));
  },
);

it("passes a touched file that was not scanned while the policy waives it", async () => {
  const files = { a: "2", out: sarif([], notifying(result("a", 1, { level: "error" }))) };
  const { message } = await scanChange({ a: "1" }, files).catch((error) => error);
  const waiving = (expires) => ({
    waivers: [{ fingerprint: /sha256:\w+/.exec(message)[0], reason: "New syntax", expires }],
  });
  expect(await scanChange({ a: "1" }, files, waiving("2999-01-01"))).toMatchObject(
    warned("not-scanned", "a"),
  );
  await expect(scanChange({ a: "1" }, files, waiving("2001-01-01"))).rejects.toMatchObject({
    details: { advice: expect.stringContaining("expired on 2001-01-01") },
  });
});

describe("a warning with no location", () => {
  const out = sarifFrom(
    "Semgrep OSS",
    [],
    notifying(
      warning("Timeout when running rules.r on src/app.py:\n "),
      warning("Syntax error at line src/b%20.go:9:\n `app.py` was unexpected"),
    ),
  );

  it.each(["src/app.py", "src/b%20.go"])("from semgrep is about %s", async (path) => {
    await expect(scanChange({ out }, { [path]: "1" })).rejects.toThrow(`failed on ${path}`);
  });

  it("from semgrep is only a warning for a change to other files", async () => {
    expect(await scanChange({ out }, { "app.py": "1" })).toMatchObject(
      warned("not-scanned", "src/app.py", "src/b%20.go"),
    );
  });

  it("is not turned to an old file by a line break in a new one's name", async () => {
    const path = "old.py:\n.py";
    const out = sarifFrom("Semgrep OSS", [], notifying(warning(`Timeout when running r on ${path}:\n `)));
    await expect(scanChange({ out, "old.py": "1" }, { [path]: "2" })).rejects.toThrow(`failed on ${path}`);
  });

  it("from any scanner is about a changed file that it mentions", async () => {
    const out = sarif([], notifying(warning("Gave up on ./lib/a.cs.")));
    await expect(scanChange({ out }, { "lib/a.cs": "1" })).rejects.toThrow("failed on lib/a.cs");
    expect(await scanChange({ out }, { "a.cs": "1", "lib/a.c": "1", "lib/a": "1" })).toMatchObject(
      warned("scanner-warning", undefined),
    );
  });
});

it("takes a notification's level and text from its descriptor", async () => {
  const notifications = [
    {
      id: "N1",
      defaultConfiguration: { level: "error" },
      messageStrings: { d: { text: "Cannot load rules" } },
    },
  ];
  const out = sarif([], {
    tool: { driver: { name: "scan", notifications } },
    ...notifying({ descriptor: { id: "N1", index: 0 }, message: { id: "d" } }),
  });
  await expect(scanChange({ out }, { a: "1" })).rejects.toThrow("the scan failed: Cannot load rules");
});

it("trusts an unsuccessful run only from a scanner that goes on after a file that it cannot parse", async () => {
  const toolConfigurationNotifications = [result("old.js", 1, { level: "error" })];
  const scan = (name) => {
    const out = sarifFrom(name, [], {
      invocations: [{ executionSuccessful: false, toolConfigurationNotifications }],
    });
    return scanChange({ out, "old.js": "(" }, { "a.js": "1" }, { run: "cat out; exit 1" });
  };
  expect(await scan("ESLint")).toMatchObject(warned("not-scanned", "old.js"));
  await expect(scan("other")).rejects.toThrow("the scan failed");
});

it("lets a gosec that exits with a failure and prints no log reject a change, but not pass it", async () => {
  const scan = (before, after) =>
    scanChange(
      { out: sarifFrom("gosec", before) },
      { out: sarifFrom("gosec", after), "a.go": "package a\n" },
      { run: "cat out; exit 1" },
    );
  const old = result("old.go", 1);
  await expect(scan([], [])).rejects.toThrow("exited with code 1, and its report gives no reason");
  await expect(scan([old], [old])).rejects.toThrow("a failed build");
  expect((await scan([old], [old, result("a.go", 1)])).outcome).toBe("failed");
});
