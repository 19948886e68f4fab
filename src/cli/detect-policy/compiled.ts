import { anyHolds, ownFiles, type Stack, type Tree } from "./stack.ts";

// Go and cargo download into the home directory, which is kept with the cache without being listed.

export async function detectGo(tree: Tree): Promise<Stack | null> {
  const module = await tree.read("go.mod");
  if (module === null || ownFiles(tree, /_test\.go$/).length === 0) return null;
  const test = { run: "go test -count=1 ./..." };
  if (!/^require\b/m.test(module) || tree.list.includes("vendor/modules.txt")) return { name: "go", test };
  const cacheKey = ["**/go.mod", "**/go.sum", ...tree.list.filter((path) => path === "go.work")];
  // Folders of Go's module cache are otherwise read-only, and so hard to delete. The second step compiles
  // the tests without running them, so that no check has to build the dependencies and the standard library.
  const steps = ["go mod download -modcacherw", "(go test -exec true ./... || true)"];
  return { name: "go", test, setup: { steps, cacheKey, cachePaths: [] } };
}

export async function detectCargo(tree: Tree): Promise<Stack | null> {
  if (!tree.list.includes("Cargo.toml")) return null;
  const hasTests =
    ownFiles(tree, /(^|\/)tests(\/.*)?\.rs$/).length > 0 ||
    (await anyHolds(tree, ownFiles(tree, /\.rs$/), /#\[(\w+::)*test\b|cfg\(test\)|^\s*\/\/[/!] ```/m));
  if (!hasTests) return null;
  const isWorkspace = await anyHolds(tree, ["Cargo.toml"], /^\[workspace\b/m);
  const test = { run: `cargo test --offline${isWorkspace ? " --workspace" : ""}` };
  const needsCrates = await anyHolds(
    tree,
    ownFiles(tree, /(^|\/)Cargo\.toml$/),
    /^\[.*dependencies(\..+\]|\].*\n(\s*#.*\n)*\s*[\w"])/m,
  );
  if (!needsCrates) return { name: "cargo", test };
  const setup = tree.list.includes("Cargo.lock")
    ? { steps: ["cargo fetch --locked"], cacheKey: ["**/Cargo.toml", "Cargo.lock"], cachePaths: [] }
    : { steps: ["cargo fetch"], cacheKey: ["**/Cargo.toml"], cachePaths: ["Cargo.lock"] };
  return { name: "cargo", test, setup };
}

export async function detectMake(tree: Tree): Promise<Stack | null> {
  const makefile = ["GNUmakefile", "makefile", "Makefile"].find((name) => tree.list.includes(name));
  const text = (makefile && (await tree.read(makefile))) ?? "";
  const targets = [...text.matchAll(/^([^\s#:=][^#:=\n]*)::?(?![:=])/gm)].flatMap(([, names = ""]) =>
    names.split(/\s+/),
  );
  const target = ["test", "tests", "check"].find((name) => targets.includes(name));
  if (!target) return null;
  // With a folder of the same name and no .PHONY, make would run nothing and succeed.
  const isShadowed = tree.list.some((path) => `${path}/`.startsWith(`${target}/`));
  const isPhony = new RegExp(`^\\.PHONY\\s*:.*\\s${target}(\\s|$)`, "m").test(text);
  return { name: "make", test: { run: `make ${isShadowed && !isPhony ? "-B " : ""}${target}` } };
}
