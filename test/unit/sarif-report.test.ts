import { expect, it } from "vitest";
import { parseReport } from "../../src/checks/sarif/report.ts";
import { result, sarif } from "../support/sarif.ts";

const parse = (text) => parseReport(text, "/work/tree", async () => {});
const read = async (fields, run) =>
  (await parse(sarif([{ message: { text: "Bad" }, ...fields }], run))).alerts;

const tool = {
  driver: {
    name: "scan",
    rules: [
      { id: "A", defaultConfiguration: { level: "note" }, messageStrings: { m: { text: "{0} in {{{1}}}" } } },
      { id: "B", guid: "b-guid", defaultConfiguration: { level: "error" } },
    ],
    globalMessageStrings: { g: { text: "Global" } },
  },
  extensions: [{ name: "pack", rules: [{ id: "X", defaultConfiguration: { level: "error" } }] }],
};

it.each([
  [{}, { rule: "scan", level: "warning" }],
  [{ ruleId: "A" }, { level: "note" }],
  [{ ruleId: "A", level: "error" }, { level: "error" }],
  [{ ruleIndex: 1 }, { rule: "B", level: "error" }],
  [
    { ruleId: "B/md5", ruleIndex: -1 },
    { rule: "B/md5", level: "error" },
  ],
  [{ rule: { guid: "b-guid" } }, { rule: "B" }],
  [{ rule: { index: 0, toolComponent: { index: 0 } } }, { rule: "X", level: "error" }],
  [{ ruleIndex: 0, rule: { toolComponent: { name: "pack" } } }, { rule: "X" }],
  [{ ruleId: "X" }, { level: "error" }],
  [{ ruleId: "B", kind: "review" }, { level: "none" }],
  [{ ruleId: "A", message: { id: "m", arguments: ["x", "{0}"] } }, { message: "x in {{0}}" }],
  [{ ruleId: "A", message: { id: "g" } }, { message: "Global" }],
  [{ message: { text: "{{a}} from [input](1)" } }, { message: "{{a}} from input" }],
  [{ suppressions: [{ kind: "inSource" }] }, { suppressed: true }],
  [{ suppressions: [] }, { suppressed: false }],
  [{ suppressions: [{ status: "underReview" }] }, { suppressed: false }],
  [{ suppressions: [{ status: "accepted" }, { status: "rejected" }] }, { suppressed: false }],
])("reads %j", async (fields, expected) => {
  expect(await read(fields, { tool })).toMatchObject([expected]);
});

it.each([
  { kind: "pass" },
  { kind: "notApplicable" },
  { kind: "informational" },
  { baselineState: "absent" },
])("sees no problem in %j", async (fields) => expect(await read(fields)).toEqual([]));

it("takes a level from the overrides of the result's invocation", async () => {
  const overriding = {
    ruleConfigurationOverrides: [{ descriptor: { index: 0 }, configuration: { level: "error" } }],
  };
  const levelOf = async (provenance, invocations) =>
    (await read({ ruleId: "A", provenance }, { tool, invocations }))[0].level;
  expect(await levelOf(undefined, [overriding])).toBe("error");
  expect(await levelOf({ invocationIndex: 1 }, [{}, overriding])).toBe("error");
  expect(await levelOf({ invocationIndex: 0 }, [{}, overriding])).toBe("note");
});

it.each([
  [{ uri: "./a%20b/%C3%A9.py" }, "a b/é.py"],
  [{ uri: "100% #1.py" }, "100% #1.py"],
  [{ uri: "file:///work/tree/a.py" }, "a.py"],
  [{ uri: "/work/tree/a.py" }, "a.py"],
  [{ uri: "a.py", uriBaseId: "%SRCROOT%" }, "a.py"],
  [{ uri: "a.py", uriBaseId: "SRC" }, "src/a.py"],
  [{ uri: "tree/a.py", uriBaseId: "ABOVE" }, "a.py"],
  [{ uri: "a.py", uriBaseId: "CONTAINER" }, "a.py"],
  [{ uri: "a.py", uriBaseId: "LOOP" }, "a.py"],
  [{ index: 0 }, "src/listed.py"],
  [{ uri: "file:///work/tree2/a.py" }, undefined],
  [{ uri: "../a.py" }, undefined],
  [{ uri: "https://example.com/a.py" }, undefined],
])("locates %j", async (artifactLocation, path) => {
  const originalUriBaseIds = {
    ROOT: { uri: "file:///work/tree/" },
    SRC: { uri: "src/", uriBaseId: "ROOT" },
    ABOVE: { uri: "file:///work/" },
    CONTAINER: { uri: "file:///mnt/code/" },
    LOOP: { uriBaseId: "LOOP" },
  };
  const artifacts = [{ location: { uri: "listed.py", uriBaseId: "SRC" } }];
  const alerts = await read(
    { locations: [{ physicalLocation: { artifactLocation } }] },
    { originalUriBaseIds, artifacts },
  );
  expect(alerts.map((alert) => alert.path)).toEqual([path]);
});

it("reads every run of a file with a byte order mark", async () => {
  const runs = ["a", "b"].flatMap((uri) => JSON.parse(sarif([result(uri, 1)])).runs);
  const { alerts } = await parse(`\uFEFF${JSON.stringify({ version: "2.1.0", runs })}\r\n`);
  expect(alerts).toMatchObject([{ path: "a" }, { path: "b" }]);
});

it("takes a notification's level from its invocation's overrides, and reads all its locations", async () => {
  const driver = { name: "scan", notifications: [{ id: "N", defaultConfiguration: { level: "note" } }] };
  const toolExecutionNotifications = [
    {
      descriptor: { id: "N" },
      exception: { message: "Out of memory" },
      locations: ["a", "b"].flatMap((uri) => result(uri, 1).locations),
    },
  ];
  const raised = [{ descriptor: { index: 0 }, configuration: { level: "error" } }];
  const noticesWith = async (notificationConfigurationOverrides) => {
    const invocations = [{ toolExecutionNotifications, notificationConfigurationOverrides }];
    return (await parse(sarif([], { tool: { driver }, invocations }))).notices;
  };
  expect(await noticesWith([])).toEqual([]);
  expect(await noticesWith(raised)).toEqual([{ paths: ["a", "b"], message: "Out of memory" }]);
});

const notification = { level: "error", message: { text: "No rules" } };

it.each([
  ["is empty", "\n"],
  ["is not JSON", sarif([]).slice(0, -3)],
  ["version", "{}"],
  ["nothing was scanned", '{"version":"2.1.0","runs":[]}'],
  ["has no `results`", sarif(undefined)],
  ["has no `results`", sarif(null)],
  ["runs[0].results[0].level", sarif([result("a", 1, { level: "high" })])],
  ["the scan failed", sarif([], { invocations: [{ executionSuccessful: false }] })],
  [
    "No rules",
    sarif([], {
      invocations: [{ executionSuccessful: true, toolConfigurationNotifications: [notification] }],
    }),
  ],
  ["results in other files", sarif([], { externalPropertyFileReferences: { results: [{}] } })],
  ["invocations in other files", sarif([], { externalPropertyFileReferences: { invocations: [{}] } })],
  ["driver in other files", sarif([], { externalPropertyFileReferences: { driver: {} } })],
])("refuses a report with: %s", async (reason, text) => {
  await expect(parse(text)).rejects.toThrow(reason);
});
