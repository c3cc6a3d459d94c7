// Builds into a draft, and then moves into dist/ only what differs. So a process that runs from dist/ meanwhile never
// finds a file missing or half written, and no file outlives its source.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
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

/** A hash of what these folders and files hold. */
function hashOf(...paths) {
  const hash = createHash("sha256");
  for (const path of paths.filter((path) => existsSync(path))) {
    const files = statSync(path).isFile() ? [path] : filesIn(path).map((name) => join(path, name));
    for (const file of files.sort()) hash.update(`${file}\0`).update(readFileSync(file));
  }
  return hash.digest("hex");
}

// Each test script builds, and so do its tests. This says which sources the last build had, and what it made of them.
const LAST_BUILD = "node_modules/.cache/firmquote-build";
const sources = hashOf("src", "workers", "scripts", "tsconfig.json", "package.json", "package-lock.json");
const thisBuild = () => `${sources} ${hashOf("dist")}`;
if (existsSync(LAST_BUILD) && readFileSync(LAST_BUILD, "utf8") === thisBuild()) process.exit(0);

// Beside dist/, since a file can be moved only within its own disk.
const draft = mkdtempSync(".dist-");
try {
  if (succeeds("tsc", "--outDir", draft) && succeeds(process.execPath, "scripts/bundle.mjs", draft)) {
    updateDist(draft);
    mkdirSync(dirname(LAST_BUILD), { recursive: true });
    writeFileSync(LAST_BUILD, thisBuild());
  } else process.exitCode = 1;
} finally {
  rmSync(draft, { recursive: true });
}
