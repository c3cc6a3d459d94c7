// Makes what browsers are sent: the scripts and styles of the accept and ops pages, and the API reference's page.
import { cp } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = new URL("..", import.meta.url);

await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: ["src/page/browser/main.ts", "src/page/browser/style.css"],
  outdir: "dist/src/page/bundle",
  bundle: true,
  minify: true,
  // Phones in the field are kept for years.
  target: ["chrome87", "firefox78", "safari14.1"],
  logLevel: "warning",
});

await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: ["src/ops/page/browser/refresh.ts", "src/ops/page/browser/style.css"],
  outdir: "dist/src/ops/page/bundle",
  bundle: true,
  minify: true,
  logLevel: "warning",
});

await cp(new URL("src/reference/browser/index.html", root), new URL("dist/src/reference/bundle/index.html", root));
for (const name of ["rapidoc-min.js", "rapidoc-min.js.LICENSE.txt"]) {
  await cp(new URL(name, import.meta.resolve("rapidoc")), new URL(`dist/src/reference/bundle/${name}`, root));
}
