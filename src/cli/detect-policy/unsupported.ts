import { productFiles, type Stack, type Tree } from "./stack.ts";

/** Languages whose tests are recognised, though the command that runs them cannot be guessed. */
const LANGUAGES = [
  { name: "Ruby", manifest: /(^|\/)Gemfile$|\.gemspec$/, tests: /_(spec|test)\.rb$/, sources: "*.rb" },
  { name: "PHP", manifest: /(^|\/)composer\.json$/, tests: /Test\.php$/, sources: "*.php" },
  { name: "C#", manifest: /\.csproj$/, tests: /Tests?\.cs$/, sources: "*.cs" },
  { name: "Perl", manifest: /(^|\/)(cpanfile|Makefile\.PL|dist\.ini)$/, tests: /\.t$/, sources: "*.{pm,t}" },
  { name: "Elixir", manifest: /(^|\/)mix\.exs$/, tests: /_test\.exs$/, sources: "*.{ex,exs}" },
  { name: "Dart", manifest: /(^|\/)pubspec\.yaml$/, tests: /_test\.dart$/, sources: "*.dart" },
  { name: "Swift", manifest: /(^|\/)Package\.swift$/, tests: /Tests?\.swift$/, sources: "*.swift" },
  {
    name: "Gradle",
    manifest: /(^|\/)build\.gradle(\.kts)?$/,
    tests: /Tests?\.(java|kt)$/,
    sources: "*.{java,kt}",
    testedBy: "maven",
  },
];

/** A check for each of those that blocks any change to its code, which would otherwise pass on another language's tests. */
export function detectUnsupported(tree: Tree, found: Stack[]): Stack[] {
  return LANGUAGES.filter(
    ({ manifest, tests, testedBy }) =>
      [manifest, tests].every((pattern) => productFiles(tree, pattern).length > 0) &&
      !found.some(({ name, folder }) => name === testedBy || (name === "make" && !folder)),
  ).map(({ name, sources }) => ({
    name: name.replace("#", "sharp").toLowerCase(),
    test: {
      run: `echo 'Put the command that runs the ${name} tests in gatefleet.yaml.'; exit 127`,
      paths: [sources],
    },
  }));
}
