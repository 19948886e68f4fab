import { anyHolds, ownFiles, type Stack, type Tree } from "./stack.ts";

// Go and cargo download into the home directory, which is kept with the cache without being listed.

export async function detectGo(tree: Tree): Promise<Stack | null> {
  const module = await tree.read("go.mod");
  if (module === null || ownFiles(tree, /_test\.go$/).length === 0) return null;
  const test = { run: "go test -count=1 ./..." };
  const needsModules = /^require\b/m.test(module) && !tree.list.includes("vendor/modules.txt");
  const cacheKey = ["**/go.mod", "**/go.sum", ...tree.list.filter((path) => path === "go.work")];
  // Folders of Go's module cache are otherwise read-only, and so hard to delete. The last step compiles
  // the tests without running them, so that no check has to build the dependencies and the standard library.
  const steps = [
    ...(needsModules ? ["go mod download -modcacherw"] : []),
    "(go test -exec true ./... || true)",
  ];
  return { name: "go", test, setup: { steps, cacheKey, cachePaths: [] } };
}

export async function detectCargo(tree: Tree): Promise<Stack | null> {
  if (!tree.list.includes("Cargo.toml")) return null;
  const hasTests =
    ownFiles(tree, /(^|\/)tests(\/.*)?\.rs$/).length > 0 ||
    (await anyHolds(tree, ownFiles(tree, /\.rs$/), /#\[(\w+::)*test\b|cfg\(test\)|^\s*\/\/[/!] ```/m));
  if (!hasTests) return null;
  const isWorkspace = await anyHolds(tree, ["Cargo.toml"], /^\[workspace\b/m);
  const test = { run: `cargo test --offline --no-fail-fast${isWorkspace ? " --workspace" : ""}` };
  const needsCrates = await anyHolds(
    tree,
    ownFiles(tree, /(^|\/)Cargo\.toml$/),
    /^\[.*dependencies(\..+\]|\].*\n(\s*#.*\n)*\s*[\w"])/m,
  );
  const stack = { name: "cargo", covers: isWorkspace ? ["cargo"] : [], test };
  if (!needsCrates) return stack;
  const setup = tree.list.includes("Cargo.lock")
    ? { steps: ["cargo fetch --locked"], cacheKey: ["**/Cargo.toml", "Cargo.lock"], cachePaths: [] }
    : { steps: ["cargo fetch"], cacheKey: ["**/Cargo.toml"], cachePaths: ["Cargo.lock"] };
  return { ...stack, setup };
}

export async function detectMaven(tree: Tree): Promise<Stack | null> {
  if (
    !tree.list.includes("pom.xml") ||
    ownFiles(tree, /(^|\/)(src\/)?tests?\/.*\.(java|kt|scala|groovy)$/).length === 0
  )
    return null;
  // Maven fetches a plugin's parts only when it needs them, so the tests really run once, in a copy that is thrown away.
  const steps = [
    '(copy=$(mktemp -d) && trap \'rm -rf "$copy"\' EXIT && cp -a . "$copy" && cd "$copy" && mvn -B -q test -Dmaven.test.failure.ignore)',
  ];
  return {
    name: "maven",
    covers: ["maven"],
    test: { run: "mvn -B --offline test" },
    setup: { steps, cacheKey: ["**/pom.xml"], cachePaths: [] },
  };
}

export async function detectCMake(tree: Tree): Promise<Stack | null> {
  const root = await tree.read("CMakeLists.txt");
  const lists = ownFiles(tree, /(^|\/)CMakeLists\.txt$/);
  if (
    root === null ||
    !(await anyHolds(tree, lists, /^\s*(enable_testing|add_test|include\s*\(\s*CTest\b)/im))
  )
    return null;
  // Of the switches for tests, only the plainest are turned on. Others are for slow tests, or need further tools.
  const switches = [
    ...root.matchAll(/^\s*option\s*\(\s*(\w*?(?:BUILD_|ENABLE_|WITH_)?(?:UNIT_?)?TEST(?:S|ING)?)\s/gim),
  ]
    .map(([, name = ""]) => name)
    .filter(
      (name) =>
        !/SKIP|DISABLE|NO_|FUZZ|PERF|BENCH|SLOW|LONG|INTEGRATION|CUDA|SYSTEM|EXTERNAL|GTEST|INSTALL|LATEST/i.test(
          name,
        ),
    );
  const folder = ".gatefleet-build";
  const configure = `cmake -S . -B ${folder}${[...new Set(switches)].map((name) => ` -D${name}=ON`).join("")}`;
  const test = `cmake --build ${folder} --parallel $(getconf _NPROCESSORS_ONLN) && ctest --test-dir ${folder} --output-on-failure --no-tests=error`;
  if (!(await anyHolds(tree, lists, /FetchContent_Declare|CPMAddPackage/i)))
    return { name: "cmake", test: { run: `${configure} && ${test}` } };
  // Configuring downloads the dependencies, and only setup has the network.
  const setup = {
    steps: [configure, `${configure.split(" -D")[0]} -DFETCHCONTENT_FULLY_DISCONNECTED=ON`],
    cacheKey: [],
    cachePaths: [],
  };
  return { name: "cmake", test: { run: test }, setup };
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
