import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../../../dist/src/cli.js", import.meta.url));

export async function scratchFolder(): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), "firmquote-dev-"));
  // Under root, the postgres user has to pass through.
  await chmod(dir, 0o711);
  return dir;
}

/** Nothing else is inherited: a DATABASE_URL of the developer's must never reach these tests. */
const environment = (env: object) => ({ PATH: process.env.PATH, PORT: "0", ...env });

export interface Ran {
  code: unknown;
  stdout: string;
  stderr: string;
}

export function run(program: string, args: string[], cwd: string, env = {}): Promise<Ran> {
  return new Promise((resolve) => {
    execFile(program, args, { cwd, env: environment(env) }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
}

export const firmquote = (cwd: string, args: string[], env = {}) => run(process.execPath, [CLI, ...args], cwd, env);

export interface Dev {
  url: string;
  welcome: string;
  /** Resolves with its exit code. */
  end(signal: NodeJS.Signals): Promise<unknown>;
}

export function startDev(cwd: string, env = {}): Promise<Dev> {
  const child = spawn(process.execPath, [CLI, "dev"], { cwd, env: environment(env) });
  const exit = once(child, "close").then(([code]) => code);
  const end = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return exit;
  };
  return new Promise((resolve, reject) => {
    let output = "";
    function read(chunk: string) {
      output += chunk;
      const [welcome, url] = /Open the desk.*running at (\S+).*Ctrl-C/s.exec(output) ?? [];
      if (welcome && url) resolve({ url, welcome, end });
    }
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", read);
    exit.then((code) => reject(new Error(`dev exited with ${code}:\n${output}`)));
  });
}

/** The command lines of this machine's processes, as any local user can read them. */
export async function commandLines(): Promise<string> {
  return (await run("ps", ["-A", "-ww", "-o", "args="], "/")).stdout;
}
