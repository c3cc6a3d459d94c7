import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** Gives what the program printed, or throws with it. */
export function run(program, args, options) {
  return new Promise((resolve, reject) => {
    execFile(program, args, { timeout: 50_000, ...options }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
  });
}

export const typecheck = (cwd, ...args) => run(join(ROOT, "node_modules/.bin/tsc"), ["--noEmit", ...args], { cwd });

/**
 * Another project, with the packed package in it. It can reach only the dependencies that the package declares, which
 * are linked from this clone so that no registry is needed.
 */
export async function projectWithPackage() {
  const project = mkdtempSync(join(tmpdir(), "firmquote-project-"));
  const [source, installed] = [join(project, "source"), join(project, "node_modules/firmquote")];

  // From a copy with no scripts: `prepare` would rebuild dist/ under the tests that are running from it.
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const name of manifest.files) cpSync(join(ROOT, name), join(source, name), { recursive: true });
  writeFileSync(join(source, "package.json"), JSON.stringify(manifest));
  const tarball = (await run("npm", ["pack", "--silent", "--offline"], { cwd: source })).trim();
  mkdirSync(installed, { recursive: true });
  await run("tar", ["-xzf", join(source, tarball), "--strip-components=1"], { cwd: installed });

  for (const name of [...Object.keys(manifest.dependencies), "@types/node"]) {
    const link = join(project, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), link);
  }
  writeFileSync(join(project, "package.json"), '{"type": "module"}');
  return project;
}
