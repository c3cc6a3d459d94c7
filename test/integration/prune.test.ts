import { Queue } from "bullmq";
import { expect, onTestFinished, test, vi } from "vitest";
import { Firmquote } from "../../src/client/index.ts";
import { withData } from "../../src/delivery/feed/feed.ts";
import { withPostgres } from "../../src/platform/postgres/pool.ts";
import { advisoryLock } from "../../src/platform/postgres/sql.ts";
import { ok } from "../support/caller.ts";
import { TERMS, termsFor } from "../support/deployment.ts";
import {
  deployForFile,
  expectCleanBooks,
  idsOf,
  lockWaiters,
  newKey,
  outcomeOf,
  verdict,
  whileLocked,
} from "../support/helpers.ts";
import { runCommand } from "../support/shared.ts";

const app = await deployForFile();
const { desk } = app;
const NEW_PRICE = { price: "2", ttlSeconds: 3600 };

const sequenced = () => vi.waitFor(async () => expect(await app.count("unsequenced_events")).toBe(0), 10_000);
const withoutSequencer = (work) =>
  whileLocked(app, advisoryLock("sequencer").text, advisoryLock("sequencer").values, work);
const now = async () => (await app.sql("select clock_timestamp() + '1 ms' as now"))[0].now.toISOString();
const cancel = ({ id }, options) => ok(desk.post(`/v1/quotes/${id}/cancel`, undefined, options));
const kept = async (quotes) =>
  idsOf(await app.sql("select id from quotes where id = any($1) order by id", idsOf(quotes)));

async function prune(before) {
  await sequenced();
  const { code, stdout, stderr } = await app.cli("prune", "--before", before ?? (await now()));
  expect(code, stderr).toBe(0);
  return stdout;
}

async function endedQuotes(owner, count) {
  const quotes = await app.quotes(owner, count);
  await ok(desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }));
  return quotes;
}

async function feedOf(reader, after = "") {
  await sequenced();
  return ok(reader.get(`/v1/events?limit=1000${after && `&after=${after}`}`));
}

test("it deletes only quotes that ended in time with no accept, and changes no other answer", async () => {
  const [owner, streamed] = [await app.counterparty(), await app.counterparty()];
  const [traded, refused, successorless, late, live] = await app.quotes(owner, 5);
  const accepted = await owner.accept(traded, { metadata: { 2: "a\n", 1: 1e21, é: "\\" } });
  const successor = await ok(desk.post(`/v1/quotes/${successorless.id}/replace`, NEW_PRICE));
  await Promise.all([cancel(refused), cancel(successor)]);
  const rejected = [await owner.accept(refused), await owner.accept(successorless)];
  await ok(desk.post(`/v1/trades/${accepted.body.trade.id}/settle`));
  // More than a page of the feed lies between their issues and their ends.
  const many = await endedQuotes(streamed, 2100);
  const before = await now();
  await app.sql("select pg_sleep_until($1)", before);
  await cancel(late);
  const feed = await feedOf(owner);
  const dataOf = (type) => feed.data.filter((event) => event.type === type).map(({ data }) => JSON.stringify(data));
  expect(dataOf("trade.booked")).toEqual([JSON.stringify(accepted.body.trade)]);
  expect(dataOf("accept.rejected")).toEqual(rejected.map(({ text }) => text));

  expect(await prune(before)).toBe(`Pruned 2,101 quotes that ended before ${before}.\n`);
  expect(await kept([successor, ...many])).toEqual([]);
  expect((await feedOf(owner)).data).toEqual(feed.data.filter(({ data }) => data.id !== successor.id));
  expect((await owner.accept(traded)).text).toBe(accepted.text);
  expect((await owner.accept(refused)).text).toBe(rejected[0].text);
  expect(await verdict(owner.accept(successor))).toBe("404 unknown_token");
  expect(await verdict(streamed.accept(many[0], { wait: 0 }))).toBe("404 unknown_token");
  expect((await feedOf(desk)).data.at(-1)).toMatchObject({ type: "books.pruned", actor: "cli", data: { before } });
  await expectCleanBooks(app);

  const headers = { authorization: `Basic ${btoa(`ops:${app.ops.secret}`)}` };
  for (const { id } of [successorless, successor])
    expect(await verdict(app.ops.get(`/ops?q=${id}`, { headers }))).toBe("200");

  expect(await prune(before)).toMatch(/^Pruned 0 quotes/);
  await cancel(live);
  expect(await prune()).toMatch(/^Pruned 2 quotes/);
});

test("a cursor at the newest place still works when that place is pruned", async () => {
  const owner = await app.counterparty();
  await endedQuotes(owner, 3);
  const { next } = await feedOf(owner);
  const before = await now();
  // So that the prune's own event cannot take the next place first.
  await withoutSequencer(() => app.cli("prune", "--before", before));
  const quote = await app.quote(owner);
  expect((await feedOf(owner, next)).data).toMatchObject([{ type: "quote.issued", data: { id: quote.id } }]);
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(1);
});

test("a repeat of a call whose quote is gone gets 410 and makes nothing", async () => {
  const owner = await app.counterparty();
  const [a, b, c, d, e] = await app.quotes(owner, 5);
  const terms = termsFor(owner, { expiresAt: new Date(Date.now() + 3_600_000).toISOString() });
  const calls = [
    [desk, "/v1/quotes", terms],
    [desk, "/v1/quotes/batch", { quotes: [terms, terms] }],
    [desk, `/v1/quotes/${a.id}/replace`, NEW_PRICE],
    [desk, "/v1/quotes/replace", { replacements: [{ id: b.id, ...NEW_PRICE }, { id: "unreadable" }] }],
    [desk, `/v1/quotes/${c.id}/cancel`],
    [owner, `/v1/quotes/${d.id}/decline`, {}],
    [desk, `/v1/quotes/${e.id}/link`],
  ].map(([caller, path, body]) => caller.post.bind(caller, path, body, newKey()));
  const client = new Firmquote({ url: app.url, key: desk.secret });
  const byClient = () => client.issueQuote(terms, { idempotencyKey: "pruned" });
  await byClient();
  const answers = await Promise.all(calls.map((call) => ok(call())));
  expect(await outcomeOf(owner.accept(answers[1].quotes[0]))).toBe("accepted");
  await ok(desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }));
  await prune();

  expect(await Promise.all(calls.map((call) => verdict(call())))).toEqual(calls.map(() => "410 pruned"));
  await expect(byClient()).rejects.toMatchObject({ name: "RefusedError", code: "pruned" });
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(1);
});

test("a group goes with its last quote, unless it is a request's", async () => {
  const owner = await app.counterparty();
  const { price: _, ...asked } = TERMS;
  const request = await ok(owner.post("/v1/requests", asked));
  await app.quote(owner, { requestId: request.id });
  const pair = { quotes: [termsFor(owner), termsFor(owner)], exclusive: true };
  const [[traded], [idle]] = await Promise.all(
    [0, 1].map(async () => (await ok(desk.post("/v1/quotes/batch", pair))).quotes),
  );
  await ok(owner.accept(traded));
  await ok(desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }));
  expect(await prune()).toMatch(/^Pruned 4 quotes/);
  const groups = await app.sql("select id from quote_groups where id = any($1) order by id", [
    request.id,
    traded.groupId,
    idle.groupId,
  ]);
  expect(idsOf(groups)).toEqual([request.id, traded.groupId]);
});

test("an accept that waits in either store keeps its quote, and gets its outcome", async () => {
  const owner = await app.counterparty();
  const [inRedis, inPostgres, idle] = await endedQuotes(owner, 3);
  const prefix = await app.prefix();
  const queue = new Queue("accepts", { connection: app.redis, prefix });
  onTestFinished(() => queue.close());
  await queue.pause();
  try {
    for (const quote of [inRedis, inPostgres]) expect(await verdict(owner.accept(quote, { wait: 0 }))).toBe("202");
    await app.sql("delete from pending_accepts where quote_id = $1", inRedis.id);
    await app.redis.hdel(`${prefix}:pending`, inPostgres.id);
    expect(await prune()).toMatch(/^Pruned 1 quote .*\nKept 2 quotes that an accept/);
    // No worker is there to say so, and still it gets no 202.
    expect(await verdict(owner.accept(idle, { wait: 0 }))).toBe("404 unknown_token");
  } finally {
    await queue.resume();
  }
  for (const quote of [inRedis, inPostgres]) expect(await outcomeOf(owner.poll(quote, { wait: 30 }))).toBe("cancelled");
});

test("an accept that arrives while its quote is being deleted is unknown, then and later", async () => {
  const owner = await app.counterparty();
  const [quote] = await endedQuotes(owner, 1);
  await sequenced();
  const waiters = (count) =>
    vi.waitFor(async () => expect(await lockWaiters(app)).toBeGreaterThanOrEqual(count), 10_000);
  const [pruned, answer] = await whileLocked(
    app,
    "select from events where subject_id = $1 for update",
    [quote.id],
    async () => {
      const pruning = prune();
      await waiters(1);
      const accepting = owner.accept(quote, { wait: 0 });
      await waiters(2);
      return [pruning, accepting];
    },
  );
  expect(await pruned).toMatch(/^Pruned 1 quote /);
  expect([await verdict(answer), await verdict(owner.accept(quote))]).toEqual(Array(2).fill("404 unknown_token"));
  expect(await app.count("outcomes where quote_id = $1", quote.id)).toBe(0);
});

test("a reader whose page is pruned under it skips those events", async () => {
  const owner = await app.counterparty();
  await endedQuotes(owner, 1);
  const live = await app.quote(owner);
  const page = await app.sql(
    `select type, subject_id as "subjectId", data from events where counterparty_id = $1 and type like 'quote.%'`,
    owner.id,
  );
  await prune();
  expect(await withPostgres(app.databaseUrl, (db) => withData(db, page))).toMatchObject([{ subjectId: live.id }]);
});

test("no event goes that a webhook is still to get", async () => {
  const [owner, other] = [await app.counterparty(), await app.counterparty()];
  const webhook = {
    url: `${app.url}/nowhere`,
    allowPrivate: true,
    counterpartyId: owner.id,
    types: ["quote.cancelled"],
  };
  const { id } = await ok(desk.post("/v1/webhooks", webhook));
  await app.sql("update webhooks set disabled_at = now() where id = $1", id);
  const [delivered, pending, failed] = await endedQuotes(owner, 3);
  await sequenced();
  for (const [status, quote] of Object.entries({ delivered, pending, failed })) {
    await app.sql(
      `insert into webhook_deliveries (webhook_id, position, event_id, status, due_at, last_attempt_at)
       select $1, position, event_id, $2::text::delivery_status, case when $2 = 'pending' then now() end, now()
       from feed join events on id = event_id where subject_id = $3 and type = 'quote.cancelled'`,
      id,
      status,
      quote.id,
    );
  }
  await app.sql("update webhooks set position = (select max(position) from feed) where id = $1", id);
  const [unread] = await endedQuotes(owner, 1);
  const all = [delivered, pending, failed, unread, ...(await endedQuotes(other, 1))];

  expect(await prune()).toMatch(/^Pruned 2 quotes.*\nKept 3 quotes whose events a webhook is still to get/);
  expect(await kept(all)).toEqual(idsOf([pending, failed, unread]));
  expect((await ok(desk.get(`/v1/webhooks/${id}/deliveries`))).data.map(({ status }) => status)).toEqual([
    "pending",
    "failed",
  ]);
  await ok(desk.delete(`/v1/webhooks/${id}`));
  expect(await prune()).toMatch(/^Pruned 3 quotes/);
});

test("an event that has no place in the feed yet keeps its quote", async () => {
  const quote = await app.quote(await app.counterparty());
  await sequenced();
  await withoutSequencer(async () => {
    await cancel(quote);
    expect((await app.cli("prune", "--before", await now())).stdout).toMatch(/^Pruned 0 quotes/);
  });
  expect(await prune()).toMatch(/^Pruned 1 quote /);
  await expectCleanBooks(app);
});

test("a time or a setting that will not do gets one line", async () => {
  const refusals = await Promise.all([
    app.cli("prune", "--before", "2030-01-31"),
    app.cli("prune", "--before", "9000-01-31 09:30+01"),
    runCommand(["prune", "--before", "2020-01-31T09:30Z"], { DATABASE_URL: app.databaseUrl }),
  ]);
  expect(refusals).toMatchObject(
    [/--before must be an RFC 3339 time/, /--before is in the future/, /REDIS_URL is not set/].map(({ source }) => ({
      code: 1,
      stderr: expect.stringMatching(`^firmquote: ${source}.*\n$`),
    })),
  );
});
