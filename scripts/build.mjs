// Builds into a draft, and then moves into dist/ only what differs. So a process that runs from dist/ meanwhile never
// finds a file missing or half written, and no file outlives its source.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true }).filter((name) =>
    statSync(join(folder, name), { throwIfNoEntry: false })?.isFile(),
  );

const succeeds = (program, ...args) => spawnSync(program, args, { stdio: "inherit" }).status === 0;

function updateDist(draft) {
  const built = filesIn(draft);
  for (const name of built) {
    const [from, to] = [join(draft, name), join("dist", name)];
    if (existsSync(to) && readFileSync(to).equals(readFileSync(from))) continue;
    mkdirSync(dirname(to), { recursive: true });
    renameSync(from, to);
  }
  for (const name of filesIn("dist")) if (!built.includes(name)) rmSync(join("dist", name), { force: true });
}

// Beside dist/, since a file can be moved only within its own disk.
const draft = mkdtempSync(".dist-");
try {
  if (succeeds("tsc", "--outDir", draft) && succeeds(process.execPath, "scripts/bundle.mjs", draft)) updateDist(draft);
  else process.exitCode = 1;
} finally {
  rmSync(draft, { recursive: true });
}
