import { join } from "node:path";
import { ApiClient } from "../dev/api-client.ts";
import { openCredentials, writeCredentials } from "../dev/credentials.ts";
import { makeDataFolder } from "../dev/folder.ts";
import { install, PGREP, POSTGRES, REDIS } from "../dev/install.ts";
import { Lock, lockOrFind } from "../dev/lock.ts";
import { startPostgres } from "../dev/postgres.ts";
import { startRedis } from "../dev/redis.ts";
import { sampleKeys, sampleLink } from "../dev/sample.ts";
import { welcome } from "../dev/welcome.ts";
import { SetupError } from "../platform/errors.ts";
import { createLog, type Log } from "../platform/log.ts";
import { closeOnSignal } from "../platform/shutdown.ts";
import { startEdge } from "./edge.ts";
import { migrate } from "./migrate.ts";
import { dataFolder, EdgeSettings, type Env, LogSettings, readSettings, WorkerSettings } from "./settings.ts";
import { startWorker } from "./worker.ts";

type Defer = (undo: () => unknown) => void;

/** Starts a whole deployment in this process. It runs until a signal stops it. */
export async function dev(env: Env): Promise<void> {
  const { PinoPretty } = await import("pino-pretty");
  const terminal = PinoPretty({ ignore: "pid,hostname", singleLine: true, sync: true });
  const log = createLog(readSettings(env, LogSettings).LOG_LEVEL, terminal);

  const undos: (() => unknown)[] = [];
  async function close() {
    while (undos.length > 0) await undos.pop()?.();
  }
  closeOnSignal(close, log);
  try {
    await start(env, log, (undo) => undos.push(undo));
  } catch (error) {
    await close();
    throw error;
  }
}

async function start(env: Env, log: Log, defer: Defer): Promise<void> {
  install([...(env.DATABASE_URL ? [] : [POSTGRES]), ...(env.REDIS_URL ? [] : [REDIS]), PGREP]);
  const dir = dataFolder(env);
  await makeDataFolder(dir);
  const lock = await lockOrFind(dir);
  if (!(lock instanceof Lock)) {
    throw new SetupError(
      `firmquote already runs on ${dir}, at ${lock.url} (pid ${lock.pid}). Stop it, or set another FIRMQUOTE_DATA and PORT.`,
    );
  }
  defer(() => lock.release());

  const saved = await openCredentials(dir);
  const stores = await startStores(env, dir, defer);
  const settings = { ...env, ...stores, FIRMQUOTE_SECRET: secrets(env, saved.secret) };
  const edgeSettings = readSettings(settings, EdgeSettings);
  await migrate(stores.DATABASE_URL, (line) => log.info(line));

  const worker = await startWorker(readSettings(settings, WorkerSettings), log);
  defer(() => worker.close());
  const edge = await startEdge(edgeSettings, log);
  defer(() => edge.close());

  const keys = await sampleKeys(edge.url, stores.DATABASE_URL, saved);
  await writeCredentials(dir, keys);
  const link = await sampleLink(new ApiClient(edge.url, keys.desk));

  lock.announce({
    pid: process.pid,
    url: edge.url,
    databaseUrl: env.DATABASE_URL ? undefined : stores.DATABASE_URL,
    redisUrl: env.REDIS_URL ? undefined : stores.REDIS_URL,
  });
  defer(() => lock.retract());
  console.log(welcome(edge.url, dir, keys, link));
}

/** A private server for each store whose URL is not set. */
async function startStores(env: Env, dir: string, defer: Defer) {
  async function run(startServer: typeof startRedis, name: string) {
    const server = await startServer({ dir: join(dir, name), detached: true });
    defer(() => server.stop());
    return server.url;
  }
  return {
    DATABASE_URL: env.DATABASE_URL ?? (await run(startPostgres, "postgres")),
    REDIS_URL: env.REDIS_URL ?? (await run(startRedis, "redis")),
  };
}

/** The private database always knows the saved secret, so it starts whether or not a later `.env` sets another. */
function secrets({ FIRMQUOTE_SECRET, DATABASE_URL }: Env, saved: string): string {
  if (!FIRMQUOTE_SECRET) return saved;
  return DATABASE_URL ? FIRMQUOTE_SECRET : `${FIRMQUOTE_SECRET},${saved}`;
}
