// Makes what browsers are sent: the scripts and styles of the accept page, the desk console and the ops page, and the
// API reference's page.
import { cp } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = new URL("..", import.meta.url);
const dist = process.argv[2] ?? "dist";

const common = {
  absWorkingDir: fileURLToPath(root),
  bundle: true,
  minify: true,
  // Phones in the field are kept for years. This lowers only syntax: test/integration/browsers looks for the rest.
  target: ["chrome87", "firefox78", "safari14.1"],
  logLevel: "warning",
};

await build({
  ...common,
  entryPoints: ["src/web/accept/browser/main.ts", "src/web/accept/browser/style.css"],
  outdir: `${dist}/src/web/accept/bundle`,
});

await build({
  ...common,
  entryPoints: ["refresh.ts", "board-base.ts", "style.css"].map((name) => `src/web/ops/browser/${name}`),
  outdir: `${dist}/src/web/ops/bundle`,
});

await build({
  ...common,
  entryPoints: ["main.tsx", "style.css", "index.html"].map((name) => `src/web/desk/browser/${name}`),
  outdir: `${dist}/src/web/desk/bundle`,
  loader: { ".html": "copy" },
  format: "esm",
});

/**
 * write-excel-file zips with fflate's `zip`, which starts workers from blobs. The console's content policy forbids those,
 * and older Safari has no workers within a worker. This bundle is a worker already, so it zips in place.
 */
const zipInPlace = {
  name: "zip-in-place",
  setup({ onResolve, onLoad }) {
    const contents = `import { zipSync } from "fflate";
      export { strToU8, zipSync } from "fflate";
      export const zip = (files, done) => done(null, zipSync(files));`;
    onResolve({ filter: /^fflate$/, namespace: "file" }, ({ path, resolveDir }) => ({
      path,
      namespace: "zip-in-place",
      pluginData: resolveDir,
    }));
    onLoad({ filter: /./, namespace: "zip-in-place" }, ({ pluginData }) => ({ contents, resolveDir: pluginData }));
  },
};

await build({
  ...common,
  entryPoints: ["src/web/desk/browser/spreadsheet/worker.ts"],
  outfile: `${dist}/src/web/desk/bundle/spreadsheet.js`,
  plugins: [zipInPlace],
});

await cp(
  new URL("src/web/reference/browser/index.html", root),
  new URL(`${dist}/src/web/reference/bundle/index.html`, root),
);
for (const name of ["rapidoc-min.js", "rapidoc-min.js.LICENSE.txt"]) {
  await cp(new URL(name, import.meta.resolve("rapidoc")), new URL(`${dist}/src/web/reference/bundle/${name}`, root));
}
