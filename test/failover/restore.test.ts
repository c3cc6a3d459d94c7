import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { postgresProgram } from "../../src/dev/programs.ts";
import { ok } from "../support/caller.ts";
import { expectCleanBooks, outcomeOf } from "../support/helpers.ts";
import { runCli } from "../support/processes.ts";
import { AS_SHIPPED, deploy, newDatabase } from "../support/shared.ts";
import { alarm, expectNeverRewound, expectRefused, expectTrading, startAll, stopAll } from "./support/expectations.ts";

const run = promisify(execFile);
const dump = async (url) => (await run(postgresProgram("pg_dump"), ["-Fc", url], { encoding: "buffer" })).stdout;

function restore(backup, url) {
  const restoring = run(postgresProgram("pg_restore"), ["--clean", "--if-exists", "--single-transaction", "-d", url]);
  restoring.child.stdin.end(backup);
  return restoring;
}

async function setUp({ onTestFinished }) {
  const app = await deploy(AS_SHIPPED);
  onTestFinished(() => app.close());
  const acme = await app.counterparty();
  return { app, acme, quote: await app.quote(acme), witnesses: await witnessKey(app) };
}

const witnessKey = async (app) => `{firmquote-witnesses}:${(await app.sql("select id from deployment"))[0].id}`;

async function expectAbandoned(app, owner, quote, edge) {
  await expectRefused(app, owner, quote, edge);
  expect((await alarm(app, "books_rewound", edge)).detail).toContain("ran on another copy");
}

/** The settings for a new database with this backup in it, on which `restored` has run. */
async function restoredCopy(app, backup) {
  const env = { ...app.env, DATABASE_URL: await newDatabase("template0") };
  await restore(backup, env.DATABASE_URL);
  expect(await runCli(["restored"], env, undefined, app.launch.programs)).toMatchObject({ code: 0, stderr: "" });
  return env;
}

test("a backup that is restored under running processes is not served, even with Redis emptied", async (t) => {
  const { app, acme, quote, witnesses } = await setUp(t);
  const backup = await dump(app.databaseUrl);
  await ok(acme.accept(quote));
  // It may lose a deadlock with a worker, and then changes nothing.
  await expect.poll(() => restore(backup, app.databaseUrl)).toBeDefined();
  await expectRefused(app, acme, quote);

  await app.redis.del(witnesses);
  await expect.poll(() => app.redis.exists(witnesses)).toBe(1);
  await stopAll(app);
  await startAll(app);
  await expectRefused(app, acme, quote);
  expect([await app.count("trades"), await app.count("quotes where status = 'open'")]).toEqual([0, 1]);

  // Those that were left running still hold the old Redis prefix, so they stay out.
  expect((await app.cli("restored")).code).toBe(0);
  await expect.poll(async () => (await alarm(app, "books_rewound")).detail).toContain("since this process started");
  await expectRefused(app, acme, quote);
});

test("under another name it is refused until `restored` has run, and everyone is told", async (t) => {
  const { app, acme, quote } = await setUp(t);
  const [birch, backup] = [await app.counterparty(), await dump(app.databaseUrl)];
  const { trade } = await ok(acme.accept(quote));
  await stopAll(app);

  const env = { DATABASE_URL: await newDatabase("template0") };
  await restore(backup, env.DATABASE_URL);
  await startAll(app, env);
  await expectRefused(app, acme, quote);
  await stopAll(app);
  const doctor = await runCli(["doctor"], { ...app.env, ...env });
  expect(doctor).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^error .*back in time.*firmquote restored/m),
  });

  expect(await runCli(["restored"], env)).toMatchObject({ code: 0 });
  await startAll(app, env);
  expect(await outcomeOf(acme.accept(quote))).toBe("cancelled");
  await expectTrading(app, acme);
  expect(await alarm(app, "books_rewound")).toBeUndefined();
  for (const reader of [app.desk, acme, birch]) {
    const notices = async () => (await ok(reader.get("/v1/events"))).data.filter((e) => e.type === "books.restored");
    await expect.poll(notices).toHaveLength(1);
    const earlyByMs = Date.parse(trade.bookedAt) - Date.parse((await notices())[0].data.since);
    expect(earlyByMs).toBeGreaterThan(0);
    expect(earlyByMs).toBeLessThan(120_000);
  }
  expect(await runCli(["verify"], env)).toMatchObject({ code: 0 });

  // `restored` had no REDIS_URL, so it was the processes that told Redis.
  await expectAbandoned(app, acme, quote, await app.startEdge());
});

test("an accept that waits in the backup, and traded afterwards, never trades again", async (t) => {
  const { app, acme, quote } = await setUp(t);
  await app.killWorkers();
  expect((await acme.accept(quote, { wait: 0 })).status).toBe(202);
  expect(await app.count("pending_accepts")).toBe(1);
  const backup = await dump(app.databaseUrl);
  await app.startWorker();
  expect(await outcomeOf(acme.poll(quote, { wait: 30 }))).toBe("accepted");
  await stopAll(app);

  await restore(backup, app.databaseUrl);
  expect((await app.cli("restored", "--since", "yesterday")).stderr).toMatch(/^firmquote: --since is not a time.*\n$/);
  expect((await app.cli("restored", "--since", "2020-01-31T09:30Z")).stdout).toContain("2020-01-31T09:30:00.000Z");
  expect(await app.count("pending_accepts")).toBe(0);
  await startAll(app);
  expect((await acme.poll(quote)).body.code).toBe("not_received");
  expect(await outcomeOf(acme.accept(quote))).toBe("cancelled");
  expect(await app.count("trades")).toBe(0);
  await expectCleanBooks(app);
});

test("`restored` sees processes under any application_name", async (t) => {
  const { app } = await setUp(t);
  await stopAll(app);
  await app.startWorker({ DATABASE_URL: `${app.databaseUrl}?application_name=pricing` });
  expect((await app.cli("restored")).stderr).toMatch(/^firmquote: An edge or a worker is still using/);
  expect(await app.count("quotes where status = 'open'")).toBe(1);
});

test("a move that loses nothing is served, though Redis holds junk and a witness that has been pruned", async (t) => {
  const { app, acme, quote, witnesses } = await setUp(t);
  const first = await acme.accept(quote);
  await stopAll(app);
  const env = { DATABASE_URL: await newDatabase("template0") };
  await restore(await dump(app.databaseUrl), env.DATABASE_URL);
  const twoDaysAgo = Math.floor(Date.now() / 1000) - 2 * 86_400;
  await app.redis.hset(witnesses, "junk", "not a witness", "old", `${crypto.randomUUID()} 7 ${twoDaysAgo}`);

  await startAll(app, env);
  await expectTrading(app, acme);
  expect((await acme.accept(quote)).text).toBe(first.text);
  await expect.poll(async () => (await app.redis.hkeys(witnesses)).filter((name) => name.length < 5)).toEqual([]);
  expect(await app.redis.hlen(witnesses)).toBeLessThanOrEqual(2);
  expectNeverRewound(app);
});

test("after `restored`, every database that it left behind is refused", async (t) => {
  const { app, acme, quote } = await setUp(t);
  await stopAll(app);
  const backup = await dump(app.databaseUrl);
  const first = await restoredCopy(app, backup);
  const second = await restoredCopy(app, backup);

  const [onOriginal, onFirst, onSecond, doctor] = await Promise.all([
    ...[{}, first, second].map((env) => app.startEdge(env)),
    app.cli("doctor"),
    app.startWorker(),
  ]);
  for (const edge of [onOriginal, onFirst]) await expectAbandoned(app, acme, quote, edge);
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(/^error .*ran on another copy/m) });
  expect((await acme.get("/v1/trades", { edge: onSecond })).status).toBe(200);
  expect(await app.count("trades")).toBe(0);
});

test("`restored` on a copy for testing leaves the running original alone, also after a restart", async (t) => {
  const { app, acme } = await setUp(t);
  await restoredCopy(app, await dump(app.databaseUrl));
  await app.trade(acme);
  await stopAll(app);
  await startAll(app);
  await app.trade(acme);
  expectNeverRewound(app);
});

test("a process that started on a rewound database checks its secret once that comes right", async (t) => {
  const { app, acme, quote } = await setUp(t);
  await stopAll(app);
  await app.sql("create table lost as select * from witnesses; delete from witnesses");
  const [right, wrong] = await Promise.all([app.startEdge(), app.startEdge({ FIRMQUOTE_SECRET: "x".repeat(32) })]);
  expect((await acme.poll(quote, { edge: wrong })).status).toBe(503);

  await app.sql("insert into witnesses select * from lost");
  await expect.poll(wrong.alive).toBe(false);
  expect([await wrong.exited, wrong.output]).toEqual([1, expect.stringContaining("FIRMQUOTE_SECRET shares no secret")]);
  await expect.poll(async () => (await acme.get("/v1/trades", { edge: right })).status).toBe(200);
});
