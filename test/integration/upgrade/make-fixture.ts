// Has a release fill a data folder with one of everything, and saves that as a fixture for upgrade.test.ts.
//
//   npx tsx test/integration/upgrade/make-fixture.ts BUILT_CHECKOUT_OF_THE_RELEASE test/integration/upgrade/fixtures/NAME
//
// All that is stored is stored by the release's own code. A fixture is never edited afterwards.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import pg from "pg";
import { fillBooks, leaveUnfinished, Recorder } from "./history.ts";

const [checkout, target] = process.argv.slice(2).map((path) => resolve(path));
const released = (path) => import(join(checkout, "dist/src", path));

const cwd = mkdtempSync(join(tmpdir(), "firmquote-fixture-"));
chmodSync(cwd, 0o711);
const data = join(cwd, ".firmquote");

/** Runs a command of the release until it prints what `ready` matches. */
async function start(command, env, ready) {
  const options = { cwd, env: { PATH: process.env.PATH, PORT: "0", ...env }, stdio: ["ignore", "pipe", "inherit"] };
  const child = spawn(process.execPath, [join(checkout, "dist/src/cli.js"), command], options);
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  while (!ready.test(output)) await once(child.stdout, "data");
  return { url: ready.exec(output)[1], stop: () => child.kill() && once(child, "exit") };
}

await (await start("dev", {}, /Ctrl-C/)).stop();
const credentials = JSON.parse(readFileSync(join(data, "credentials.json"), "utf8"));
const postgres = await (await released("dev/postgres.js")).startPostgres({ dir: join(data, "postgres") });
const redis = await (await released("dev/redis.js")).startRedis({ dir: join(data, "redis") });
const env = {
  DATABASE_URL: postgres.url,
  REDIS_URL: redis.url,
  FIRMQUOTE_SECRET: credentials.secret,
  PUBLIC_URL: "https://desk.example",
};
const edge = await start("edge", env, /"url":"(.*?)"/);
const worker = await start("worker", env, /worker is running/);
const pool = new pg.Pool({ connectionString: postgres.url });

const receiver = createServer((request, response) => response.writeHead(request.url === "/up" ? 200 : 500).end());
await once(receiver.listen(0, "127.0.0.1"), "listening");

const recorder = new Recorder(edge.url);
const world = {
  recorder,
  credentials,
  receiverUrl: `http://127.0.0.1:${receiver.address().port}`,
  sql: async (text, ...values) => (await pool.query(text, values)).rows,
  client: await released("client/index.js"),
  store: (await released("client/file-store.js")).fileStore(join(target, "client-store")),
};
const books = await fillBooks(world);
await worker.stop();
const unfinished = await leaveUnfinished(world, books);
const calls = await recorder.repeatAll();
await edge.stop();
await pool.end();
receiver.close();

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
const transcript = { receiverUrl: world.receiverUrl, ...books.kept, ...unfinished, calls };
writeFileSync(join(target, "transcript.json"), `${JSON.stringify(transcript, null, 1)}\n`);
console.log(`Saved ${calls.length} calls in ${target}. The release's own data folder is ${data}.`);
