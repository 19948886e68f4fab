import { expect, it } from "vitest";
import { adviseOnSandbox } from "../../src/core/sandbox-advice.ts";

const advise = (output, grants) =>
  adviseOnSandbox({ network: false, env: [], ...grants }, `ok 1\n${output}\n`, "/srv/trees/1");

it.each([
  ["Error: getaddrinfo EAI_AGAIN api.example.test", "`network: true`"],
  ["curl: (6) Could not resolve host: example.test", "`network: true`"],
  ["socket.gaierror: [Errno -3] Temporary failure in name resolution", "`network: true`"],
  ["dial tcp 192.0.2.1:443: connect: network is unreachable", "`network: true`"],
  ["java.net.UnknownHostException: example.test", "`network: true`"],
  ["Error: connect ECONNREFUSED 127.0.0.1:5432", "`network: true`"],
  ["OSError: [Errno 30] Read-only file system: '/usr/lib/x'", "`:rw`"],
  ["KeyError: 'DATABASE_URL'", "If DATABASE_URL is needed, name it in `env`"],
  ["Error: STRIPE_KEY is not set", "If STRIPE_KEY is"],
  ["ERROR: Missing environment variable TOKEN", "If TOKEN is"],
  ["run.sh: line 3: TOKEN: unbound variable", "If TOKEN is"],
  ["sh: 1: TOKEN: parameter not set", "If TOKEN is"],
  ["ENOENT: no such file or directory, open '/data/rates.csv'", "If /data/rates.csv is needed, list it"],
  ["cat: /opt/models/a.bin: No such file or directory", "If /opt/models/a.bin is"],
])("advises on %s", (output, advice) => {
  expect(advise(output).split("\n")).toEqual([expect.stringContaining(advice)]);
});

it.each([
  "AssertionError: 1 == 2",
  "ReferenceError: MAX_ITEMS is not defined",
  "KeyError: 'USD'",
  "TypeError: Cannot read properties of undefined (reading 'ID')",
  "ValidationError: name is required",
  "ENOENT: no such file or directory, open 'test/rates.csv'",
  "ENOENT: no such file or directory, open '/srv/trees/1/rates.csv'",
  "Error: Cannot find module '/tmp/x/a.js'",
  "/bin/sh: line 1: ./build.sh: No such file or directory",
  "GET /orders/7 answered 404 Not Found",
])("has no advice on %s", (output) => {
  expect(advise(output)).toBeNull();
});

it("does not advise what is granted already", () => {
  const output = "getaddrinfo ENOTFOUND example.test\nSTRIPE_KEY is not set";
  expect(advise(output, { network: true, env: ["STRIPE_KEY"] })).toBeNull();
});
