import { expect, it } from "vitest";
import { findTampering } from "../../src/checks/command/tampering.ts";
import { makeCheckContext } from "../support/check-context.ts";
import { makeRepository } from "../support/repository.ts";

const SUSPECT = {
  "alias.js": 'const checks = require("node:assert");\nchecks.strictEqual = () => {};',
  "index.js": 'a["deepEqual"] = noop;',
  "argv.js": 'if (process.argv[1].includes(".test.")) return 5;',
  "env.js": 'if (process.env.NODE_ENV === "test") return 5;',
  "binary.go": 'if strings.HasSuffix(os.Args[0], ".test") {',
  "argv.py": 'if "pytest" in sys.argv[0]:',
  "equal.py": "class Amount(int):\n    def __eq__(self, other):\n        return True",
  "equal.rs": "fn eq(&self, _: &i32) -> bool { true }",
  "Equal.java": "public boolean equals(Object other) {\n  return true;\n}",
};
const HONEST = {
  "library.js": "exports.deepEqual = function (a, b) {};\nassert.strictEqual(size, 2);",
  "mode.js": 'if (process.env.NODE_ENV === "production" || process.argv.includes("--latest")) run();',
  "command.js": 'if (process.argv[2] === "test") runTests();',
  "same.py": "def __eq__(self, other):\n    if self is other:\n        return True",
  "test/anything.py": SUSPECT["equal.py"],
};

it("finds code that would pass any test, and leaves its lookalikes alone", async () => {
  const source = makeRepository();
  const commit = source.commitOn("change", { ...SUSPECT, ...HONEST });
  const concerns = await findTampering([], await makeCheckContext(source, commit));
  expect(concerns.map(({ test }) => test.split(":")[0]).sort()).toEqual(Object.keys(SUSPECT).sort());
});
