// A 202 outlives Redis's data.
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { afterAll, expect, test } from "vitest";
import { startRedis } from "../../../src/dev/redis.ts";
import { ok } from "../../support/caller.ts";
import { outcomeOf, reachExpiry, verdict } from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { deploy, newDatabase, patient } from "../../support/shared.ts";
import { envelope, newRelay } from "../relays/relay.ts";

const newRedis = (settings) => startRedis({ dir: mkdtempSync(join(tmpdir(), "firmquote-redis-")), settings });
// As a hosted Redis is: with no append-only file.
const redis = await newRedis({ appendonly: "no", "repl-diskless-sync-delay": "0" });
const databaseUrl = await newDatabase();
const toPostgres = await startProxy(databaseUrl);
const app = await deploy({
  databaseUrl,
  redisUrl: redis.url,
  edges: 2,
  workers: 0,
  timings: patient({ relayWaitMs: 500 }),
  env: { DATABASE_URL: toPostgres.url },
});
afterAll(async () => {
  await app.close();
  await Promise.all([toPostgres.close(), redis.destroy()]);
});

const [here, there] = app.edges.map((edge) => ({ edge }));
const owner = await app.counterparty();

test("after Redis is emptied, the first attempt counts against a retry, a cancel and the expiry, and none is lost", async () => {
  const [forgotten, retried, cancelled, spare] = await app.quotes(owner, 4);
  const relay = await newRelay(app);
  const relayed = await app.quote(relay.owner);
  const delivery = relay.deliverOnce(envelope(relayed));
  // Stamps have run far ahead of the clock, as after a Redis whose clock was fast.
  const clock = `${await app.prefix()}:clock`;
  await app.redis.hset(clock, "stamp", (Date.now() + 3_600_000) * 1000);
  for (const quote of [forgotten, retried, cancelled, forgotten]) {
    expect(await verdict(owner.accept(quote, { wait: 0, reference: "first", ...here }))).toBe("202");
  }
  expect(await verdict(delivery)).toBe("503 unavailable");
  expect(await app.count("pending_accepts")).toBe(4);

  const lastStamp = async () => Number(await app.redis.hget(clock, "stamp"));
  const lastSaved = await lastStamp();
  await app.redis.flushall();
  // The other edge hears of the leap when it next compares the clocks. Its stamps then go on from there.
  const stampThere = () => ok(app.desk.post(`/v1/quotes/${spare.id}/cancel`, {}, there)).then(lastStamp);
  await expect.poll(stampThere).toBeGreaterThan(lastSaved);
  await reachExpiry(app, retried);
  expect(await verdict(owner.poll(forgotten, there))).toBe("202");
  expect(await verdict(owner.accept(retried, { wait: 0, reference: "second", ...there }))).toBe("202");
  expect(await verdict(app.desk.post(`/v1/quotes/${cancelled.id}/cancel`, {}, there))).toBe("409 wrong_state");

  await app.startWorker();
  for (const quote of [forgotten, retried, cancelled]) {
    expect(await ok(owner.poll(quote, { wait: 30 }))).toMatchObject({ status: "accepted", reference: "first" });
  }
  expect(await outcomeOf(relay.owner.poll(relayed, { wait: 30 }))).toBe("accepted");
  await expect.poll(() => app.count("pending_accepts")).toBe(0);
});

test("an accept that is answered within its wait is never saved", async () => {
  await app.sql("alter table pending_accepts add constraint nothing check (false)");
  await app.trade(owner);
  await app.sql("alter table pending_accepts drop constraint nothing");
  expect(app.edges.filter(({ output }) => output.includes("cannot be saved"))).toEqual([]);
});

test("with Postgres out of reach, a 202 needs an append-only file or a replica that has confirmed", async (t) => {
  const quote = await app.quote(owner);
  const accept = () => verdict(owner.accept(quote, { wait: 0 }));
  toPostgres.cut();
  expect(await accept()).toBe("503 unavailable");

  const { port, password } = new URL(redis.url);
  const replica = await newRedis({ masterauth: password });
  const admin = new Redis(replica.url);
  t.onTestFinished(() => replica.destroy());
  await admin.replicaof("127.0.0.1", port);
  await Promise.all([once(admin, "end"), admin.quit()]);
  await expect.poll(accept).toBe("202");
  replica.signal("SIGSTOP");
  expect(await accept()).toBe("503 unavailable");

  await app.redis.config("SET", "appendonly", "yes");
  expect(await accept()).toBe("202");
  toPostgres.heal();
  expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("accepted");
});
