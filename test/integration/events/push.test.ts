import { afterAll, expect, inject, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { idsOf, times, whileUnsequenced } from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { deploy, newDatabase, patient } from "../../support/shared.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { subscribe } from "../webhooks/receiver.ts";
import { openStream } from "./open-stream.ts";
import { follow } from "./reader.ts";

// One edge writes. Another serves the readers, and reaches its stores through proxies that show what it asks of them.

const [databaseUrl, { redisUrl }] = [await newDatabase(), inject("shared")];
const [app, toPostgres, toRedis] = await Promise.all([
  deploy({ databaseUrl, workers: 0 }),
  startProxy(databaseUrl),
  startProxy(redisUrl),
]);
const edge = await app.startEdge({ DATABASE_URL: toPostgres.url, REDIS_URL: toRedis.url });
afterAll(() => app.close().then(() => Promise.all([toPostgres.close(), toRedis.close()])));

/** 2,500 is all that a counterparty may have. */
const STREAMS = THOROUGH ? 2500 : 250;

const subjects = (stream) => stream.events.map(({ data }) => data.id);

async function streamFromNow(owner, options) {
  await follow(owner).until(2);
  return openStream(owner, "after=now", { edge, ...options });
}

/** From now on, the connections that send something through a proxy, and all that passes in one direction. */
function tap(proxy, direction) {
  const tapped = { connections: new Set(), chunks: [], count: (text) => tapped.chunks.join("").split(text).length - 1 };
  proxy.inspect = (bytes, way, client) => {
    tapped.connections.add(client);
    if (way === direction) tapped.chunks.push(bytes.toString("latin1"));
  };
  return tapped;
}

test("with no timer to fall back on, a commit wakes streams, long polls, requests and webhooks elsewhere", async (t) => {
  const pushed = await deploy({ edges: 2, workers: 0, timings: patient({ feedRestMs: 3_600_000 }) });
  const { owner, receiver } = await subscribe(pushed, { onTestFinished() {} });
  t.onTestFinished(() => Promise.all([pushed.close(), receiver.close()]));
  await pushed.startWorker();
  // A process starts before it has subscribed, and only its timer would find what it missed meanwhile.
  const channel = `${await pushed.prefix()}:feed`;
  await expect.poll(() => pushed.redis.pubsub("NUMSUB", channel)).toEqual([channel, 3]);
  const request = await ok(owner.post("/v1/requests", { instrument: "EUR/USD", quantity: "10", currency: "USD" }));
  const reader = follow(owner);
  while (reader.events.at(-1)?.type !== "request.placed") await reader.read({ wait: 5 });

  const waiting = { edge: pushed.edges[1], headers: { prefer: "wait=30" } };
  const poll = ok(owner.get(`/v1/events?after=${reader.cursor}`, waiting));
  const answered = ok(owner.get(`/v1/requests/${request.id}`, waiting));
  const stream = await openStream(owner, `after=${reader.cursor}`, { edge: waiting.edge });
  await expect.poll(() => stream.messages).not.toEqual([]);
  const quote = await pushed.quote(owner, { requestId: request.id });
  expect((await poll).data).toMatchObject([{ data: quote }]);
  expect(await answered).toMatchObject({ status: "quoted" });
  await expect.poll(() => receiver.requests).toMatchObject([{ event: { data: quote } }]);
  const { trade } = await ok(owner.accept(quote));
  await expect.poll(() => subjects(stream)).toEqual([quote.id, trade.id]);
});

test("with every wake-up lost, streams and long polls still get their events", async (t) => {
  const owner = await app.counterparty();
  const stream = await streamFromNow(owner);
  const { next } = await ok(owner.get("/v1/events?after=now"));
  toRedis.cut();
  t.onTestFinished(() => toRedis.heal());
  const poll = owner.get(`/v1/events?after=${next}`, { edge, headers: { prefer: "wait=30" } });
  await ok(owner.get("/v1/me", { edge }));
  const quote = await app.quote(owner);
  expect((await ok(poll)).data).toMatchObject([{ data: quote }]);
  await expect.poll(() => subjects(stream)).toEqual([quote.id]);
});

test("a stream outlasts a loss of Postgres, and needs no further event to go on", async (t) => {
  const owner = await app.counterparty();
  const stream = await streamFromNow(owner);
  toPostgres.cut();
  t.onTestFinished(() => toPostgres.heal());
  const quote = await app.quote(owner);
  await expect.poll(() => edge.output).toContain("looking for events failed");
  toPostgres.heal();
  await expect.poll(() => subjects(stream)).toEqual([quote.id]);
});

test(`${STREAMS} streams hold no connection each, and share their reads`, async () => {
  const [owner, other] = [await app.counterparty(), await app.counterparty()];
  await follow(other).until(2);
  const [postgres, redis] = [tap(toPostgres, "response"), tap(toRedis, "request")];
  const { next } = await ok(owner.get("/v1/events?after=now"));
  const streams = [];
  while (streams.length < STREAMS)
    streams.push(...(await times(250, () => openStream(owner, `after=${next}`, { edge }))));
  expect((await openStream(owner, "", { edge })).status).toBe(THOROUGH ? 429 : 200);
  const neighbour = await streamFromNow(other);
  await expect.poll(() => streams.every(({ messages }) => messages.length > 0)).toBe(true);

  const quote = await app.quote(owner, { reference: "read-once" });
  await expect.poll(() => streams.every((stream) => subjects(stream).join() === quote.id)).toBe(true);
  expect(postgres.count("read-once")).toBeLessThan(5);
  expect(postgres.connections.size).toBeLessThan(25);
  expect(redis.connections.size).toBeLessThan(10);
  expect([neighbour.status, neighbour.events]).toEqual([200, []]);

  for (const stream of streams) stream.close();
  await expect.poll(async () => (await openStream(owner, "", { edge })).status).toBe(200);
});

test("for a reader that does not read, the edge stops reading too, and later goes on where it was", async () => {
  const owner = await app.counterparty();
  const stream = await streamFromNow(owner, { paused: true });
  const postgres = tap(toPostgres, "response");
  const quotes = await app.quotes(owner, 8000, { reference: "unread", description: "€".repeat(200) });
  const counts = [];
  await expect
    .poll(() => counts.push(postgres.count("unread")) && counts.at(-1) === counts.at(-2), { interval: 500 })
    .toBe(true);
  // What it has read is in the kernel's socket buffers, which hold a few MB.
  expect(counts.at(-1)).toBeLessThan(quotes.length * 0.7);

  toPostgres.inspect = undefined;
  stream.resume();
  await expect.poll(() => stream.events.length).toBe(quotes.length);
  expect(subjects(stream)).toEqual(idsOf(quotes));
});

test("events of an edge that dies between its commit and its sequencing still arrive", async () => {
  const owner = await app.counterparty();
  const stream = await streamFromNow(owner);
  const quote = await whileUnsequenced(app, async () => {
    const quote = await app.quote(owner);
    await app.edges[0].kill();
    // Postgres would go on with a statement that it had been sent already.
    await app.sql(`select pg_terminate_backend(pid) from pg_stat_activity
      where datname = current_database() and wait_event_type = 'Lock'`);
    return quote;
  });
  await expect.poll(() => subjects(stream)).toEqual([quote.id]);
});
