// Has a release fill a data folder with one of everything, and saves that as a fixture for the tests here.
//
//   npx tsx test/integration/upgrade/make-fixture.ts BUILT_CHECKOUT_OF_THE_RELEASE test/integration/upgrade/fixtures/NAME
//
// All that is stored is stored by the release's own code. A fixture is never edited afterwards. history/ is written for
// the latest release, and Git has what made the earlier fixtures. Use the oldest Postgres and Redis that are supported.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import pg from "pg";
import { startProxy } from "../../support/proxy.ts";
import { fillBooks, pruneSome } from "./history/books.ts";
import { stopForUpgrade } from "./history/last.ts";
import { tradeForADay } from "./history/trading.ts";
import { hinderWorker, leaveRaces } from "./history/waiting.ts";
import { Recorder } from "./recorder.ts";

const [checkout, target] = process.argv.slice(2).map((path) => resolve(path));
const released = (path) => import(join(checkout, "dist/src", path));

const cwd = mkdtempSync(join(tmpdir(), "firmquote-fixture-"));
chmodSync(cwd, 0o711);
const data = join(cwd, ".firmquote");

const cli = join(checkout, "dist/src/cli.js");
const optionsWith = (env) => ({
  cwd,
  env: { PATH: process.env.PATH, PORT: "0", ...env },
  stdio: ["ignore", "pipe", "inherit"],
});

/** Runs a command of the release until it prints what `ready` matches. */
async function start(command, env, ready) {
  const child = spawn(process.execPath, [cli, command], optionsWith(env));
  process.setMaxListeners(0).once("exit", () => child.kill());
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  async function until(pattern) {
    while (!pattern.test(output)) await once(child.stdout, "data");
    return pattern.exec(output);
  }
  return { url: (await until(ready))[1], until, stop: (signal) => child.kill(signal) && once(child, "exit") };
}

await (await start("dev", {}, /Ctrl-C/)).stop();
const credentials = JSON.parse(readFileSync(join(data, "credentials.json"), "utf8"));
const { startRedis } = await released("dev/redis.js");
const postgres = await (await released("dev/postgres.js")).startPostgres({ dir: join(data, "postgres") });
const redis = await startRedis({ dir: join(data, "redis") });
const env = {
  DATABASE_URL: postgres.url,
  REDIS_URL: redis.url,
  FIRMQUOTE_SECRET: credentials.secret,
  PUBLIC_URL: "https://desk.example",
};
const run = (...args) => execFileSync(process.execPath, [cli, ...args], optionsWith(env));
const startEdge = (stores) => start("edge", { ...env, ...stores }, /"url":"(.*?)"/);
const startWorker = () => start("worker", env, /worker is running/);

/** The accepts and withdrawals that it takes are recorded in Redis alone. */
async function startEdgeWithoutPostgres() {
  const proxy = await startProxy(postgres.url);
  const { url, stop } = await startEdge({ DATABASE_URL: proxy.url });
  await proxy.close();
  return { url, stop };
}

/** Its Redis is no part of the fixture, so the accepts that it takes are left in Postgres alone. */
async function startEdgeWithLostRedis() {
  const lost = await startRedis({ dir: join(cwd, "lost-redis") });
  const { url, stop } = await startEdge({ REDIS_URL: lost.url });
  return { url, stop: () => stop().then(() => lost.stop()) };
}

async function whileLocked(select, values, work) {
  const client = await pool.connect();
  await client.query("begin");
  await client.query(select, values);
  await work();
  await client.query("rollback");
  client.release();
}

/** Leaves the data without the history of writes, and as commands, which any version of Redis can load. */
async function compactRedis() {
  const client = new Redis(redis.url);
  await client.config("SET", "aof-use-rdb-preamble", "no");
  await client.bgrewriteaof();
  while (/aof_rewrite_(in_progress|scheduled):1/.test(await client.info("persistence"))) await sleep(50);
  client.disconnect();
}

run("restored");
const [edge, worker] = [await startEdge(), await startWorker()];
const pool = new pg.Pool({ connectionString: postgres.url });

const receiver = createServer((request, response) => response.writeHead(request.url === "/up" ? 200 : 500).end());
await once(receiver.listen(0, "127.0.0.1"), "listening");

const recorder = new Recorder(edge.url);
const { fileStore } = await released("client/file-store.js");
const world = {
  recorder,
  credentials,
  receiverUrl: `http://127.0.0.1:${receiver.address().port}`,
  sql: async (text, ...values) => (await pool.query(text, values)).rows,
  client: await released("client/index.js"),
  storeIn: (name) => fileStore(join(target, name)),
  ...{ run, whileLocked, startWorker, startEdge, startEdgeWithoutPostgres, startEdgeWithLostRedis },
};
const pruned = await pruneSome(world);
const books = await fillBooks(world);
const day = await tradeForADay(world, books);
await worker.stop();
const hindered = await hinderWorker(world, books);
const races = await leaveRaces(world, books);
const last = await stopForUpgrade(world, books);
const calls = await recorder.repeatAll();
await edge.stop();
await pool.end();
receiver.close();
await compactRedis();

mkdirSync(target, { recursive: true });
const pgDump = (await released("dev/programs.js")).postgresProgram("pg_dump");
const dump = execFileSync(pgDump, ["--no-owner", "--inserts", "--rows-per-insert=1000", postgres.url], {
  encoding: "utf8",
});
// Without psql's own commands, any client can load it.
writeFileSync(join(target, "database.sql"), dump.replace(/^(\\|--).*\n|^\n/gm, ""));
await Promise.all([postgres.stop(), redis.stop()]);
cpSync(join(data, "redis/appendonlydir"), join(target, "redis/appendonlydir"), { recursive: true });
cpSync(join(data, "credentials.json"), join(target, "credentials.json"));
const transcript = {
  receiverUrl: world.receiverUrl,
  pruned,
  ...books.kept,
  day,
  ...hindered,
  ...races,
  ...last,
  calls,
};
writeFileSync(join(target, "transcript.json"), `${JSON.stringify(transcript, null, 1)}\n`);
console.log(`Saved ${calls.length} calls in ${target}. The release's own data folder is ${data}.`);
