import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { BUILT } from "./processes.ts";

/** Our modules find the migrations and the pages' files by their own place in dist/. */
const keepPlaces = {
  name: "keep-places",
  setup(bundler) {
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
      if (!path.startsWith(resolve("dist"))) return undefined;
      const url = JSON.stringify(pathToFileURL(path));
      return { contents: readFileSync(path, "utf8").replaceAll("import.meta.url", url) };
    });
  },
};

/**
 * The built programs, joined with their libraries into a few files. Node spends most of a start on finding and linking
 * hundreds of modules, and the tests start hundreds of processes.
 */
export async function bundlePrograms() {
  // Here, so that what is left out of the bundle is found in node_modules.
  const cache = resolve("node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const outdir = mkdtempSync(join(cache, "firmquote-"));
  await build({
    entryPoints: BUILT,
    outdir,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
    plugins: [keepPlaces],
    logLevel: "error",
  });
  return {
    programs: { cli: join(outdir, "cli.mjs"), timed: join(outdir, "timed.mjs") },
    remove: () => rmSync(outdir, { recursive: true }),
  };
}
