import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { postgresProgram } from "../../../src/dev/programs.ts";
import { ok } from "../../support/caller.ts";
import { expectInvalid, whileHeldBack, whileUnsequenced } from "../../support/helpers.ts";
import { deploy, newDatabase } from "../../support/shared.ts";
import { follow } from "./reader.ts";

let deployment;
let desk;
beforeAll(async () => {
  deployment = await deploy();
  desk = deployment.desk;
});
afterAll(() => deployment.close());

/** A new counterparty, and a reader of its feed that has seen its creation, and that of its key. */
async function newReader() {
  const owner = await deployment.counterparty();
  const reader = follow(owner);
  await reader.until(2);
  reader.events.length = 0;
  return { owner, reader };
}

async function openTransaction({ onTestFinished }, statement) {
  const client = await deployment.pool.connect();
  onTestFinished(() => client.release(true));
  await client.query(`begin; ${statement}`);
  return client;
}

const subjects = (events) => events.map(({ data }) => data.id);

test("a transaction that commits after a later one is not skipped, and does not stall it", async () => {
  const { owner, reader } = await newReader();
  // Holds one request back after it has appended its event, and before it commits.
  const { slow } = await whileHeldBack(
    deployment,
    "update on idempotency_keys",
    "new.key = 'slow'",
    async (untilHeld) => {
      const slow = desk.put(`/v1/counterparties/${owner.id}`, { name: "Slow" }, { key: "slow" });
      await untilHeld();
      const later = await deployment.quote(owner);
      expect(subjects(await reader.until(1))).toEqual([later.id]);
      return { slow };
    },
  );
  await ok(slow);
  const [second, first] = await reader.until(2);
  expect(first.data.name).toBe("Slow");
  expect(first.id < second.id).toBe(true);
});

test("an unrelated transaction that stays open does not stall the feed", async (t) => {
  await openTransaction(t, "set transaction isolation level repeatable read; create table unrelated (n int)");
  const { owner, reader } = await newReader();
  await deployment.trade(owner);
  expect((await reader.until(2)).map(({ type }) => type)).toEqual(["quote.issued", "trade.booked"]);
});

test("an owner sees its token, the desk and ops see the actor, and no token is stored", async () => {
  const { owner, reader } = await newReader();
  const start = reader.cursor;
  const quote = await deployment.quote(owner);
  await ok(desk.post(`/v1/quotes/${quote.id}/cancel`));
  const [issued, cancelled] = await reader.until(2);
  expect(issued).toEqual({ id: expect.any(String), type: "quote.issued", timestamp: quote.createdAt, data: quote });
  expect(cancelled.data).not.toHaveProperty("token");

  const { token: _, ...data } = quote;
  for (const caller of [desk, deployment.ops]) {
    expect(await follow(caller, start).read()).toEqual([
      { ...issued, data, actor: desk.keyId },
      { ...cancelled, actor: desk.keyId },
    ]);
  }
  expect(await deployment.count("events where data like '%fqt%'")).toBe(0);
});

test("a long poll ends with its reader's next event, and not with another's", async () => {
  const [{ owner, reader }, other] = await Promise.all([newReader(), newReader()]);
  const waiting = reader.read({ wait: 30 });
  await deployment.quote(other.owner);
  await ok(desk.put("/v1/instruments/XAU", { positionLimit: "1" }));
  await other.reader.until(1);
  const quote = await deployment.quote(owner);
  expect(subjects(await waiting)).toEqual([quote.id]);

  const { cursor } = reader;
  expect([await reader.read({ wait: 1 }), reader.cursor]).toEqual([[], cursor]);
});

test.each(["1", "f".repeat(32), "%00"])("the cursor %s is a 400", async (cursor) => {
  expect((await desk.get(`/v1/events?after=${cursor}`)).body.errors).toMatchObject([{ path: "after" }]);
});

test("`now` starts at the present, and does not show a counterparty that others are active", async () => {
  const [{ owner, reader }, other] = await Promise.all([newReader(), newReader()]);
  await deployment.quote(other.owner);
  await other.reader.until(1);
  expect(await ok(owner.get("/v1/events?after=now"))).toEqual({ data: [], next: reader.cursor });

  const all = follow(desk, "now");
  expect(await all.read()).toEqual([]);
  const quote = await deployment.quote(owner);
  expect(subjects(await all.until(1))).toEqual([quote.id]);
});

test("`types` skips other events, and the cursor moves on past them", async () => {
  const { owner, reader } = await newReader();
  const start = reader.cursor;
  const quotes = await deployment.quotes(owner, 450);
  await ok(owner.acceptBatch(quotes.slice(0, 2)));
  await ok(desk.post(`/v1/quotes/${quotes[2].id}/cancel`));
  await deployment.quote(owner);
  await reader.until(454);

  const seen = [];
  let next = start;
  for (let i = 0; i < 4; i++) {
    const page = await ok(owner.get(`/v1/events?types=trade.booked,quote.cancelled&limit=1&after=${next}`));
    seen.push(page.data.map(({ type }) => type));
    next = page.next;
  }
  expect(seen).toEqual([["trade.booked"], ["trade.booked"], ["quote.cancelled"], []]);
  expect(next).toBe(reader.cursor);
  await expectInvalid(owner.get("/v1/events?types=trade.booked,trade.made"), "types.1", /known: quote\.issued, /);
});

test("after a dump and a restore, an old cursor goes on where it was", async (t) => {
  const { owner, reader } = await newReader();
  const before = await deployment.quotes(owner, 3);
  await expect.poll(() => follow(owner, reader.cursor).read()).toHaveLength(3);
  await reader.read({ limit: 1 });

  const copyUrl = await newDatabase("template0");
  const run = promisify(execFile);
  const [unsequenced, dump] = await whileUnsequenced(deployment, async () => {
    const quote = await deployment.quote(owner);
    // A dump that lacks a commit would not be served.
    await Promise.all([...deployment.edges, ...deployment.workers].map((running) => running.kill()));
    return [quote, await run(postgresProgram("pg_dump"), [deployment.databaseUrl], { maxBuffer: 2 ** 28 })];
  });
  const restoring = run(postgresProgram("psql"), ["--no-psqlrc", "--set=ON_ERROR_STOP=1", copyUrl]);
  restoring.child.stdin.end(dump.stdout);
  await restoring;
  const env = { FIRMQUOTE_SECRET: deployment.env.FIRMQUOTE_SECRET };
  const copy = await deploy({ databaseUrl: copyUrl, env });
  t.onTestFinished(() => copy.close());

  const after = await copy.quote(owner);
  const resumed = await follow(copy.caller(owner.secret), reader.cursor).until(4);
  expect(subjects(resumed)).toEqual([...before.slice(1), unsequenced, after].map(({ id }) => id));
});
