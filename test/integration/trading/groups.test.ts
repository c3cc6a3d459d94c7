// Of the quotes of a group, at most one trades, and the earliest accept has the first chance.
import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  idsOf,
  linkHolder,
  outcomeOf,
  quoteNow,
  times,
  verdict,
} from "../../support/helpers.ts";
import { THOROUGH } from "../../support/thorough.ts";
import { jobsNaming, whilePaused } from "../accepts/queue.ts";
import { issueGroup, queue, replace, twoWay } from "./support.ts";

const app = await deployForFile({ edges: 2, workers: 2 });
const { desk } = app;
const RACES = THOROUGH ? 200 : 40;
const edge = (n) => ({ edge: app.edges[n % 2] });
const outcomes = (quotes) => Promise.all(quotes.map((quote) => outcomeOf(desk.poll(quote, { wait: 30 }))));
afterAll(() => expectCleanBooks(app));

test("both sides of a two-way price, accepted 100 times each at once, make one trade", async () => {
  const owner = await app.counterparty();
  const sides = await twoWay(app, owner);
  const answers = await times(200, (n) => owner.accept(sides[n % 2], edge(n >> 1)));

  expect(new Set(answers.map(({ text }) => text)).size).toBe(2);
  expect((await outcomes(sides)).sort()).toEqual(["accepted", "group_taken"]);
  await app.settled();
  for (const n of [0, 1]) expect((await owner.accept(sides[n])).text).toBe(answers[n].text);
});

test(`${RACES} lots, each raced for by two buyers on two edges, make ${RACES} trades`, async () => {
  const buyers = await times(2, () => app.counterparty());
  const found = new Set();
  await times(4, async () => {
    for (let round = 0; round < RACES / 4; round++) {
      const lot = await issueGroup(app, ...buyers.map((buyer, n) => [buyer, { instrument: `LOT ${n}` }]));
      found.add((await times(2, (n) => outcomeOf(buyers[n].accept(lot[n], edge(n))))).sort().join(" "));
    }
  });
  expect([...found]).toEqual(["accepted group_taken"]);
});

test("the schema itself refuses a second trade in a group", async () => {
  const owner = await app.counterparty();
  const [bid, offer] = await twoWay(app, owner);
  await ok(owner.accept(bid));
  await expect(app.sql("update quotes set status = 'accepted', trade_id = id where id = $1", offer.id)).rejects.toThrow(
    /quotes_one_trade_per_group/,
  );
  expect(await eventsOf(app, offer)).toEqual(["quote.issued", "quote.cancelled"]);
});

test.for([
  ["the first trades", "unlimited", ["accepted", "group_taken"]],
  ["the second trades if a limit rejects the first", {}, ["credit_limit", "accepted"]],
])("of five buyers who accept one lot in a known order, %s", async ([, creditLimits, firstTwo]) => {
  const buyers = await times(5, (n) => app.counterparty(n === 0 ? { creditLimits } : {}));
  // Issued in the opposite order, so that ids cannot be what decides.
  const lot = (await issueGroup(app, ...buyers.toReversed().map((buyer) => [buyer]))).toReversed();
  await whilePaused(app, async () => {
    for (const [n, buyer] of buyers.entries()) await queue(buyer, lot[n], edge(n));
  });
  expect(await outcomes(lot)).toEqual([...firstTwo, "group_taken", "group_taken", "group_taken"]);
});

test("an earlier accept wins although its job is lost, and a later one's is not", async () => {
  const [early, late] = await times(2, () => app.counterparty());
  const lot = await issueGroup(app, [early], [late]);
  await whilePaused(app, async (jobs) => {
    await queue(early, lot[0]);
    await expect.poll(async () => jobsNaming(lot[0], await jobs.getWaiting())).toHaveLength(1);
    await jobs.drain();
    await queue(late, lot[1]);
  });
  expect(await outcomes(lot)).toEqual(["accepted", "group_taken"]);
});

test("a leg that is replaced while its sibling's accept waits never trades", async () => {
  const owner = await app.counterparty();
  const [bid, offer] = await twoWay(app, owner);
  let successor;
  await whilePaused(app, async () => {
    await queue(owner, bid);
    successor = await ok(replace(app, offer, { price: "2" }));
    await queue(owner, successor);
  });
  expect(successor.groupId).toBe(bid.groupId);
  expect(await outcomes([bid, successor])).toEqual(["accepted", "group_taken"]);
  expect(await verdict(replace(app, successor))).toBe("409 wrong_state");
});

test("a replace that races its sibling's accept leaves no live leg in a group that has traded", async () => {
  const owner = await app.counterparty();
  await times(4, async () => {
    for (let round = 0; round < RACES / 4; round++) {
      const [bid, offer] = await twoWay(app, owner);
      await Promise.all([ok(owner.accept(bid)), replace(app, offer)]);
    }
  });
  expect(await app.count("quotes where counterparty_id = $1 and status = 'open'", owner.id)).toBe(0);
});

test("a counterparty and its link learn nothing of another's quote through a group", async () => {
  const [mine, other] = [await app.counterparty(), await app.counterparty({ id: "secret-rival" })];
  const [bid, offer, theirs] = await issueGroup(app, [mine], [mine, { side: "sell" }], [other, { price: "7.77" }]);
  const link = await linkHolder(app, bid);

  const { data: siblings } = await ok(link.get(`/v1/quotes/${bid.id}/siblings`));
  expect(idsOf(siblings.map(({ quote }) => quote))).toEqual([offer.id]);
  expect((await ok(app.caller(siblings[0].secret).get(`/v1/quotes/${offer.id}`))).token).toBe(offer.token);
  for (const caller of [mine, link]) {
    expect(await verdict(caller.post(`/v1/quotes/${theirs.id}/decline`))).toBe("404 not_found");
  }
  expect(await verdict(link.get(`/v1/quotes/${theirs.id}/siblings`))).toBe("404 not_found");

  const { trade } = await ok(other.accept(theirs));
  const seen = [await mine.accept(bid), await mine.get(`/v1/quotes?groupId=${bid.groupId}`)];
  await expect.poll(async () => (await mine.get("/v1/events")).text).toContain("accept.rejected");
  seen.push(await mine.get("/v1/events"), await link.get(`/v1/quotes/${bid.id}/siblings`));
  for (const secret of [theirs.id, other.id, '"7.77"', trade.id, other.keyId]) {
    expect(seen.map(({ text }) => text).join()).not.toContain(secret);
  }
});

test("a link shows which other quote of its group has traded", async () => {
  const owner = await app.counterparty();
  const [bid, offer] = await twoWay(app, owner);
  const link = await linkHolder(app, bid);
  await ok(owner.accept(offer));
  const { data } = await ok(link.get(`/v1/quotes/${bid.id}/siblings`));
  expect(data).toMatchObject([{ quote: { id: offer.id, status: "accepted" } }]);
});

test("a group has 2 to 100 quotes", async () => {
  const owner = await app.counterparty();
  for (const count of [1, 101]) {
    const quotes = Array(count).fill(termsFor(owner));
    await expectInvalid(desk.post("/v1/quotes/batch", { quotes, exclusive: true }), "quotes", /2 to 100/);
  }
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(0);
});

test("a decline ends one quote, is safe to repeat, and loses to an earlier accept", async () => {
  const owner = await app.counterparty();
  const [bid, offer] = await twoWay(app, owner);
  const decline = (caller, { id }, reason) => caller.post(`/v1/quotes/${id}/decline`, { reason });

  const declined = await ok(decline(await linkHolder(app, bid), bid, "Too wide"));
  expect(declined).toMatchObject({ status: "declined", declineReason: "Too wide" });
  expect(await ok(decline(owner, bid, "Other words"))).toEqual(declined);
  expect(await outcomeOf(owner.accept(bid))).toBe("declined");
  expect(await eventsOf(app, bid)).toEqual(["quote.issued", "link.created", "quote.declined", "accept.rejected"]);

  await whilePaused(app, async () => {
    await queue(owner, offer);
    expect((await decline(owner, offer)).body).toMatchObject({ code: "wrong_state", quote: { status: "closing" } });
  });
  expect(await outcomes([offer])).toEqual(["accepted"]);
  expect((await quoteNow(app, offer)).declineReason).toBe(null);
});
