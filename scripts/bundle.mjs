// Makes what browsers are sent: the accept page's script and style, and the viewer of the API reference.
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

for (const name of ["rapidoc-min.js", "rapidoc-min.js.LICENSE.txt"]) {
  await cp(new URL(name, import.meta.resolve("rapidoc")), new URL(`dist/src/reference/bundle/${name}`, root));
}
