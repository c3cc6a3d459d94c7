import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** The commit of the last release. */
const RELEASE = "fa000cc";
const ROOT = fileURLToPath(new URL("..", import.meta.url));
const CACHE = join(ROOT, "bench/.cache", RELEASE);
const NEEDED = ["package.json", "package-lock.json", "tsconfig.json", "migrations", "scripts", "src", "workers"];

/** The release's command: in the built checkout that FIRMQUOTE_RELEASED names, or else built from git on first use. */
export function releasedCli() {
  const named = process.env.FIRMQUOTE_RELEASED;
  if (!named && !existsSync(CACHE)) build();
  const cli = resolve(named || CACHE, "dist/src/cli.js");
  if (!existsSync(cli)) throw new Error(`${cli} is missing. Run \`npm ci\` in that checkout of ${RELEASE}.`);
  return cli;
}

/** In a draft folder, so that an interrupted build is not taken for a whole one. */
function build() {
  const draft = `${CACHE}.draft`;
  const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, stdio: ["ignore", 2, 2] });
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  run(ROOT, "git", "archive", "--output", join(draft, "source.tar"), RELEASE, ...NEEDED);
  run(draft, "tar", "-xf", "source.tar");
  run(draft, "npm", "ci", "--include=dev", "--ignore-scripts");
  run(draft, "npm", "run", "--silent", "build");
  renameSync(draft, CACHE);
}
