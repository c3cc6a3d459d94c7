import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";

export const CLI = fileURLToPath(new URL("../../dist/src/cli.js", import.meta.url));

/** The programs as the build leaves them. `bundlePrograms` makes copies that start sooner. */
export const BUILT = { cli: CLI, timed: fileURLToPath(new URL("timed.mjs", import.meta.url)) };

/** Nothing is inherited: no setting of the environment, and no `.env` file of the checkout. */
const isolated = (env, cwd = tmpdir()) => ({ env: { PATH: process.env.PATH, ...env }, cwd });

export function runCli(args, env = {}, cwd = undefined, programs = BUILT) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [programs.cli, ...args],
      { ...isolated(env, cwd), maxBuffer: 2 ** 28 },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });
}

const KEPT_OUTPUT = 8 * 2 ** 20;

/**
 * Starts an `edge` or a `worker`, and resolves once it says that it runs. `output` is the end of what it printed.
 * `timings` take the place of those in src/platform/bounds.ts, and `timings.waits` of its `WAITS`.
 */
export async function startProcess(role, env, { programs = BUILT, timings } = {}) {
  const args = timings ? [programs.timed, role, JSON.stringify(timings)] : [programs.cli, role];
  const child = spawn(process.execPath, args, { ...isolated(env), stdio: ["ignore", "pipe", "pipe"] });
  const leaveNoOrphan = () => child.kill("SIGKILL");
  process.setMaxListeners(0).once("exit", leaveNoOrphan);
  const exited = once(child, "close").then(([code, signal]) => {
    process.off("exit", leaveNoOrphan);
    return code ?? signal;
  });
  const running = {
    pid: child.pid,
    url: undefined,
    output: "",
    /** Resolves with the exit code, or the name of the signal. */
    exited,
    alive: () => child.exitCode === null && child.signalCode === null,
    signal: (name) => child.kill(name),
    stop: () => end("SIGTERM"),
    kill: () => end("SIGKILL"),
    logs: () => running.output.match(/^{.*}$/gm)?.map((line) => JSON.parse(line)) ?? [],
  };
  function end(signal) {
    child.kill(signal);
    return exited;
  }

  await new Promise((resolve, reject) => {
    let started = false;
    function collect(text) {
      if (running.output.length > 2 * KEPT_OUTPUT) running.output = running.output.slice(-KEPT_OUTPUT);
      running.output += text;
      const line =
        !started && running.logs().find(({ msg }) => msg === "edge is listening" || msg === "worker is running");
      if (!line) return;
      started = true;
      running.url = line.url;
      resolve();
    }
    child.stdout.setEncoding("utf8").on("data", collect);
    child.stderr.setEncoding("utf8").on("data", collect);
    exited.then((code) => reject(new Error(`The ${role} exited with ${code}: ${running.output.slice(-2000)}`)));
  });
  return running;
}
