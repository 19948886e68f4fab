// Bundles the compiled command line with its dependencies. Node loads hundreds of small files slowly, and a hook
// starts each time that an agent stops. The library is not bundled, so it shares packages with the program that uses it.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { build } from "esbuild";

export async function bundle(compiled) {
  const outdir = resolve(compiled, "bin");

  /** Gives each of our modules the address that it has outside the bundle, beside the files that it reads. */
  function keepAddress({ path }) {
    if (!path.startsWith(`${resolve(compiled)}/`)) return undefined;
    const address = `new URL(${JSON.stringify(relative(outdir, path))}, import.meta.url)`;
    return { contents: readFileSync(path, "utf8").replaceAll("import.meta.url", address) };
  }

  const { metafile } = await build({
    entryPoints: [join(compiled, "src/cli/main.js")],
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    metafile: true,
    logLevel: "warning",
    external: ["pg-native"],
    // Its default entry requires its parts in a way that a bundler cannot follow.
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
    // CommonJS packages require Node's own modules.
    banner: {
      js: 'import { createRequire as __cr } from "node:module"; const require = __cr(import.meta.url);',
    },
    plugins: [{ name: "keep-address", setup: (plugin) => plugin.onLoad({ filter: /\.js$/ }, keepAddress) }],
  });

  const folders = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  );
  writeFileSync(join(outdir, "LICENSES.txt"), [...new Set(folders)].map(licenceOf).join("\n\n"));
}

function licenceOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)(\.|-|$)/i.test(file));
  return [
    `== ${name} ${version} (${license})`,
    ...files.map((file) => readFileSync(join(folder, file), "utf8")),
  ].join("\n");
}
