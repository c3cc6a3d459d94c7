import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  eventsOf,
  linkHolder,
  outcomeOf,
  quoteNow,
  reachFinalAt,
  verdict,
} from "../../support/helpers.ts";
import { jobsNaming, whilePaused } from "./queue.ts";

const app = await deployForFile();

async function accepted(fields) {
  const owner = await app.counterparty(fields);
  const quote = await app.quote(owner);
  return { owner, quote, first: await owner.accept(quote, { reference: "first", metadata: { b: 1, a: 2 } }) };
}

/** As a repeat, as a poll, and as a repeat of that repeat. */
async function expectFirstOutcome({ owner, quote, first }, options) {
  const answers = [await owner.accept(quote, options)];
  answers.push(await owner.poll(quote, options), await owner.accept(quote, options));
  expect(answers.map(({ status, text }) => [status, text])).toEqual(Array(3).fill([200, first.text]));
  expect(await app.count("trades where quote_id = $1", quote.id)).toBe(first.body.trade ? 1 : 0);
}

test("a repeat with another reference or metadata gets the first outcome", async () => {
  const deal = await accepted();
  expect(deal.first.body).toMatchObject({ status: "accepted", reference: "first" });
  await expectFirstOutcome(deal, { reference: "second", metadata: { c: 3 } });
});

test("a repeat that joins a waiting accept does not change its reference or metadata", async () => {
  const owner = await app.counterparty();
  const [otherKey, quote] = [await app.newKey(owner.id), await app.quote(owner)];
  await whilePaused(app, async () => {
    await owner.accept(quote, { wait: 0, reference: "first", metadata: { n: 1 } });
    await owner.accept(quote, { wait: 0, reference: "second", metadata: { n: 2 } });
    await otherKey.accept(quote, { wait: 0, reference: "third", metadata: { n: 3 } });
  });
  const { trade } = await ok(owner.poll(quote, { wait: 30 }));
  expect(trade).toMatchObject({ counterpartyReference: "first", metadata: { n: 1 } });
});

test("a repeat after the quote's expiry gets the first outcome", async () => {
  const deal = await accepted();
  await reachFinalAt(app, deal.quote);
  await expectFirstOutcome(deal);
  expect((await quoteNow(app, deal.quote)).status).toBe("accepted");
});

test("a repeat after the trade was amended, and after it was cancelled, gets the trade as it was booked", async () => {
  const deal = await accepted();
  const path = `/v1/trades/${deal.first.body.trade.id}`;
  await ok(app.desk.post(`${path}/amend`, { version: 1, quantity: "7", reason: "agreed" }));
  await expectFirstOutcome(deal);
  await ok(app.desk.post(`${path}/cancel`, { reason: "agreed" }));
  await expectFirstOutcome(deal);
});

test("a repeat after the counterparty was suspended gets the first outcome", async () => {
  const deal = await accepted();
  await ok(app.desk.put(`/v1/counterparties/${deal.owner.id}`, { suspended: true }));
  await expectFirstOutcome(deal);
});

test("a repeat with the counterparty's new API key, or through a link, gets the first outcome", async () => {
  const deal = await accepted();
  await ok(app.desk.delete(`/v1/keys/${deal.owner.keyId}`));
  await expectFirstOutcome({ ...deal, owner: await app.newKey(deal.owner.id) });
  await expectFirstOutcome({ ...deal, owner: await linkHolder(app, deal.quote) });
});

test("a repeat of a credit_limit rejection after the limit was raised gets the same rejection", async () => {
  const deal = await accepted({ creditLimits: { USD: "5" } });
  expect(deal.first.body.reason).toBe("credit_limit");
  await ok(app.desk.put(`/v1/counterparties/${deal.owner.id}`, { creditLimits: { USD: "5000" } }));
  await expectFirstOutcome(deal);
  expect(await eventsOf(app, deal.quote)).toEqual(["quote.issued", "accept.rejected"]);
});

test("an outcome whose commit fails is shown to nobody, and the one that commits is the first", async () => {
  const owner = await app.counterparty();
  const quote = await app.quote(owner);
  await app.sql(`
    create sequence failed_commits;
    create function fail() returns trigger language plpgsql as
      $$ begin perform nextval('failed_commits'); raise 'Planted'; end $$;
    create constraint trigger fail after insert on outcomes initially deferred
      for each row when (new.quote_id = '${quote.id}') execute function fail()`);
  const waiting = owner.accept(quote);
  await expect.poll(() => app.count("failed_commits where is_called")).toBe(1);
  expect(await verdict(owner.poll(quote, { wait: 0.2 }))).toBe("202");
  expect((await ok(owner.get("/v1/trades"))).data).toEqual([]);

  await app.sql("create or replace function fail() returns trigger language plpgsql as 'begin return null; end'");
  await expectFirstOutcome({ owner, quote, first: await waiting });
  expect((await ok(owner.get("/v1/trades"))).data).toEqual([(await waiting).body.trade]);
});

test("a decided accept is answered while nothing is being decided", async () => {
  const deal = await accepted();
  await whilePaused(app, () => expectFirstOutcome(deal, { wait: 0 }));
});

test("two quotes with identical terms are two decisions and two trades", async () => {
  const owner = await app.counterparty();
  const quotes = [await app.quote(owner, { reference: "same" }), await app.quote(owner, { reference: "same" })];
  const outcomes = await Promise.all(
    quotes.map((quote) => ok(owner.accept(quote, { reference: "same", key: "same" }))),
  );
  expect(new Set(outcomes.map(({ trade }) => trade.id)).size).toBe(2);
});

test("a token that another counterparty sends first is a 404 for it, and the owner can still accept", async () => {
  const [owner, other] = [await app.counterparty(), await app.counterparty()];
  const quote = await app.quote(owner);
  expect(await verdict(other.accept(quote))).toBe("404 unknown_token");
  expect(await verdict(owner.poll(quote))).toBe("404 not_received");
  expect(await outcomeOf(owner.accept(quote))).toBe("accepted");
});

test("another counterparty learns nothing of an accept, whether it is waiting or decided", async () => {
  const [owner, other] = [await app.counterparty(), await app.counterparty()];
  const quote = await app.quote(owner);
  async function expectNothing() {
    expect(await verdict(other.accept(quote))).toBe("404 unknown_token");
    expect(await verdict(other.poll(quote))).toBe("404 not_received");
  }
  await whilePaused(app, () => ok(owner.accept(quote, { wait: 0 })).then(expectNothing));
  expect(await outcomeOf(owner.accept(quote))).toBe("accepted");
  await expectNothing();
  await app.settled();
  await expectNothing();
});

// Last, since it changes the deployment's secret.
test("tokens from before and after a change of secret are one key, and a repeat outlives the old secret", async () => {
  const [oldSecret, newSecret] = [app.env.FIRMQUOTE_SECRET, randomBytes(32).toString("hex")];
  const deal = await accepted();
  const { owner } = deal;
  const [usedInBetween, unused] = await app.quotes(owner, 2);
  const link = await linkHolder(app, unused);

  const both = { edge: await app.startEdge({ FIRMQUOTE_SECRET: `${newSecret},${oldSecret}` }) };
  const signedAgain = await ok(owner.get(`/v1/quotes/${usedInBetween.id}`, both));
  expect(signedAgain.token).not.toBe(usedInBetween.token);
  const first = await owner.accept(usedInBetween, both);
  expect(first.body.status).toBe("accepted");
  await expectFirstOutcome({ owner, quote: signedAgain, first }, both);

  const newOnly = { edge: await app.startEdge({ FIRMQUOTE_SECRET: newSecret }) };
  await expectFirstOutcome(deal, newOnly);
  expect(await verdict(owner.accept(unused, newOnly))).toBe("404 unknown_token");
  expect(await verdict(link.get(`/v1/quotes/${unused.id}`, newOnly))).toBe("200");
  expect(await outcomeOf(owner.accept(await ok(owner.get(`/v1/quotes/${unused.id}`, newOnly)), newOnly))).toBe(
    "accepted",
  );
});

test("repeats do not pile up in a queue that is standing still", async () => {
  const { owner } = await accepted();
  const waiting = await app.quote(owner);
  await whilePaused(app, async (queue) => {
    for (let i = 0; i < 20; i++) await ok(owner.accept(waiting, { wait: 0.06 }));
    await expect.poll(async () => jobsNaming(waiting, await queue.getWaiting())).toHaveLength(1);
  });
  expect(await outcomeOf(owner.poll(waiting, { wait: 30 }))).toBe("accepted");
});
