import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runCli } from "./processes.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** A copy of the build under another version, to which a test adds migrations and code. */
export class NextRelease {
  version = "99.0.0";
  #dir = mkdtempSync(join(tmpdir(), "firmquote-next-"));
  /** For `startProcess`. */
  programs = { cli: join(this.#dir, "dist/src/cli.js") };

  constructor() {
    for (const name of ["dist", "migrations", "package.json"]) {
      cpSync(join(ROOT, name), join(this.#dir, name), { recursive: true });
    }
    symlinkSync(join(ROOT, "node_modules"), join(this.#dir, "node_modules"));
    this.patch("package.json", /"version": ".*"/, `"version": "${this.version}"`);
  }

  addMigration(name, text) {
    writeFileSync(join(this.#dir, "migrations", `${name}.sql`), text);
  }

  /** `replacement` is as for `String.replace`. */
  patch(file, pattern, replacement) {
    const before = readFileSync(join(this.#dir, file), "utf8");
    const after = before.replace(pattern, replacement);
    if (after === before) throw new Error(`${file} no longer holds ${pattern}.`);
    writeFileSync(join(this.#dir, file), after);
  }

  /** Both are source text: a function of an accept's details, and one of a withdrawal's request. */
  addRecordFormat(v, { accept, withdrawal }) {
    const format = `{ v: ${v}, accept: ${accept}, withdrawal: ${withdrawal} }`;
    this.patch("dist/src/arrival/format.js", "const LATER_FORMATS = [", `$&${format}, `);
  }

  cli = (command, env) => runCli([command], env, undefined, this.programs);

  remove = () => rmSync(this.#dir, { recursive: true });
}
