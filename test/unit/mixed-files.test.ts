import { expect, it } from "vitest";
import { mixedFileOf } from "../../src/checks/command/base-tests/mixed-files.ts";

const rust = (code, expected) =>
  `fn a() -> u8 { ${code} }\n#[cfg(test)]\nmod tests {\n// }\nfn t<'a>() { f(r#"\n}"#, '}', "\\"}", ${expected}); }\n}\nfn b() { ${code} }\n`;
const rustDocs = (code, expected) =>
  `//! The crate.\n\n/// Not an example: ${code}.\nfn a() {}\n/// \`\`\`\n/// assert!(${expected});\n/// \`\`\`\n#[inline]\npub fn b() { ${code} }\n`;
const python = (code, expected) =>
  `"""${code}"""\ndef a(\n    n,\n):\n    """\n    >>> a()\n    ${expected}\n    """\n    return """${code}"""\n`;
const toml = (version, options) =>
  `[tool.pytest.ini_options]\naddopts = [\n  "${options}",\n]\n\n[project]\nversion = "${version}"\n`;
const make = (files, flags) => `SOURCES = ${files}\ntest: all\n\t./run \\\n  ${flags}\nall:\n\tcc ${files}\n`;
const cmake = (files, command) => `add_library(a ${files})\nadd_test(NAME a\n  COMMAND ${command})\n`;
const pom = (version, skip) => `<version>${version}</version><skipTests>${skip}</skipTests>`;
const npm = (version, test) =>
  JSON.stringify(
    { scripts: { test: "npm run unit", unit: test, start: version }, version, jest: { test } },
    null,
    2,
  );

it.each([
  ["src/lib.rs", rust],
  ["src/docs.rs", rustDocs],
  ["till.py", python],
  ["pyproject.toml", toml],
  ["Makefile", make],
  ["CMakeLists.txt", cmake],
  ["pom.xml", pom],
  ["package.json", npm],
])("puts back only the tests' part of %s", (path, write) => {
  for (const lineEnding of ["\n", "\r\n"]) {
    const saved = (...parts) => write(...parts).replaceAll("\n", lineEnding);
    const restore = (change) => mixedFileOf(path).restore(saved("old", "strict"), change, "npm test");
    expect(restore(saved("new", "weak")).replaceAll("\r", "")).toBe(write("new", "strict"));
    expect(restore(saved("new", "strict"))).toBe(saved("new", "strict"));
  }
});

it("brings back a part that the change removed, and takes out one that it added", () => {
  const { restore } = mixedFileOf("a.rs");
  expect(restore("#[test]\nfn t() {}\n", "fn a() {}\n", "")).toBe("fn a() {}\n\n#[test]\nfn t() {}");
  expect(restore("", "#[cfg(test)]\nuse a::{b, c};\nfn a() {}\n#[cfg(test)]\nmod tests;\n", "")).toBe(
    "\nfn a() {}\n\n",
  );
});

it("leaves an example alone if it cannot tell whose it was", () => {
  const method = (name) => `class ${name}:\n    def run(self):\n        """>>> ${name}().run()"""\n`;
  const change = method("New") + method("Old");
  expect(mixedFileOf("a.py").restore(method("Old"), change, "pytest")).toBe(change);
});
