// Takes a fresh clone to where it can run: dependencies, the build, and the programs named as arguments.
// Until the build is done it can use nothing but Node itself.
import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";

function npm(...args) {
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(1);
}

function changedAt(path) {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

// npm writes its hidden lockfile last, so an interrupted install is done again.
if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) {
  npm("ci", "--include=dev", "--ignore-scripts");
}
npm("run", "--silent", "build");

const { ensure } = await import("./programs.mjs");
try {
  for (const name of process.argv.slice(2)) ensure[name]();
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
