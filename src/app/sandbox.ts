import { spawnSync } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { chmod, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { install, PGREP, POSTGRES, REDIS } from "../dev/install.ts";
import { startPostgres } from "../dev/postgres.ts";
import { startRedis } from "../dev/redis.ts";
import { firstKey } from "../dev/sample.ts";
import { textOf } from "../dev/sandbox/report.ts";
import { Sandbox } from "../dev/sandbox/sandbox.ts";
import { TIMINGS } from "../platform/bounds.ts";
import { messageOf, SetupError } from "../platform/errors.ts";
import { createLog } from "../platform/log.ts";
import { within } from "../platform/time.ts";
import { startEdge } from "./edge.ts";
import { migrate } from "./migrate.ts";
import { EdgeSettings, readSettings, WorkerSettings } from "./settings.ts";
import { startWorker } from "./worker.ts";

export interface SandboxFlags {
  seed?: string;
  seconds?: string;
  report?: string;
}

type Defer = (undo: () => unknown) => void;

const UNFINISHED = { passed: false, findings: [{ rule: "keep-running", detail: "The run did not finish." }] };

/** Runs a sandbox on a deployment of its own, removes all of it, and gives the exit code. */
export async function sandbox(command: string[], flags: SandboxFlags): Promise<number> {
  const seed = wholeNumber("--seed", flags.seed, 0, 999_999_999) ?? randomInt(1, 10_000);
  const seconds = wholeNumber("--seconds", flags.seconds, 15, 3600);
  if (command[0] === "") throw new SetupError("The command after -- is empty.");
  // So that a path that cannot be written fails now, and an earlier run's pass is never taken for this one's.
  await saveReport(flags.report, UNFINISHED);
  if (command[0] && spawnSync("sh", ["-c", 'command -v -- "$0"', command[0]]).status) {
    throw new SetupError(`Cannot run ${command[0]}: there is no such program.`);
  }
  install([POSTGRES, REDIS, PGREP]);

  const stopping = new AbortController();
  const interrupt = stopping.signal;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(name, () => stopping.abort(name));
  const undos: (() => unknown)[] = [];
  const defer: Defer = (undo) => {
    undos.push(undo);
    interrupt.throwIfAborted();
  };

  try {
    console.error(`Starting a sandbox with seed ${seed}.`);
    const deployment = await deploy(defer);
    const run = new Sandbox({ ...deployment, seed, seconds, command, interrupt });
    defer(() => run.close());
    const report = await run.run();
    await run.close();
    console.log(textOf(report));
    await saveReport(flags.report, report);
    return report.passed ? 0 : 1;
  } catch (error) {
    if (!interrupt.aborted) throw error;
    console.error(`Stopped by ${interrupt.reason}, with no verdict.`);
    return 128 + constants.signals[interrupt.reason as NodeJS.Signals];
  } finally {
    for (const undo of undos.reverse()) await Promise.resolve(undo()).catch((error) => console.error(messageOf(error)));
  }
}

/** Nothing comes from the environment, so a sandbox can never reach a real desk's stores. */
async function deploy(defer: Defer) {
  const dir = await mkdtemp(join(tmpdir(), "firmquote-sandbox-")).catch((error) => {
    throw new SetupError(`Cannot make a temporary folder (${messageOf(error)}). Change TMPDIR.`);
  });
  defer(() => rm(dir, { recursive: true, force: true }));
  // Under root, the postgres user has to pass through.
  await chmod(dir, 0o711);
  const stateDir = join(dir, "state");
  await mkdir(stateDir, { mode: 0o700 });

  async function start(startServer: typeof startRedis, name: string) {
    const server = await startServer({ dir: join(dir, name), detached: true });
    // A Postgres that is only killed leaves its shared memory behind.
    defer(() => server.stop().then(() => server.destroy()));
    return server.url;
  }
  const env = {
    DATABASE_URL: `${await start(startPostgres, "postgres")}?sslmode=disable`,
    REDIS_URL: await start(startRedis, "redis"),
    FIRMQUOTE_SECRET: randomBytes(32).toString("hex"),
    PORT: "0",
  };
  await migrate(env.DATABASE_URL);
  const deskKey = await firstKey(env.DATABASE_URL, "sandbox");

  const log = createLog("error", process.stderr);
  const worker = await startWorker(readSettings(env, WorkerSettings), log);
  defer(() => within(TIMINGS.shutdownMs, worker.close()));
  const edge = await startEdge(readSettings(env, EdgeSettings), log);
  defer(() => within(TIMINGS.shutdownMs, edge.close()));
  return { edgeUrl: edge.url, deskKey, stateDir };
}

function wholeNumber(flag: string, text: string | undefined, least: number, most: number): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new SetupError(`${flag} must be a whole number from ${least} to ${most}, and not "${text}".`);
}

async function saveReport(path: string | undefined, report: object): Promise<void> {
  if (path === undefined) return;
  await writeFile(path, `${JSON.stringify(report, null, 2)}\n`).catch((error) => {
    throw new SetupError(`Cannot write the report (${messageOf(error)}). Change --report.`);
  });
}
