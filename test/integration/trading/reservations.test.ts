// Reserving can fail, and booking then cannot.
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  expectCleanBooks,
  newInstrument,
  newKey,
  outcomeOf,
  placeOrder,
  reachFinalAt,
  times,
  verdict,
  whileLocked,
} from "../../support/helpers.ts";
import { acceptStating, creditOf, issueGroup, replace, twoWay } from "./support.ts";

const app = await deployForFile({ edges: 2 });
const { desk } = app;
const RESERVE = { reserve: true };
const withLimit = (USD) => app.counterparty({ creditLimits: { USD } });
const issue = (owner, terms, options) => desk.post("/v1/quotes", termsFor(owner, { ...RESERVE, ...terms }), options);
const reservedIn = async (symbol) => (await ok(desk.get(`/v1/instruments/${symbol}`))).reserved;

async function instrumentWith(positionLimit) {
  const instrument = newInstrument();
  await ok(desk.put(`/v1/instruments/${instrument}`, { positionLimit }));
  return instrument;
}

test("of 100 reserving quotes that race for a limit, those that fit are issued, and all of them trade", async () => {
  const owner = await withLimit("250");
  const answers = await times(100, async (n) => {
    const options = { edge: app.edges[n % 2], ...newKey() };
    // On a busy machine, some may wait too long for a connection.
    for (;;) {
      const answer = await issue(owner, {}, options);
      if (answer.status !== 503) return answer;
    }
  });
  const issued = answers.filter(({ status }) => status === 201).map(({ body }) => body);
  expect(issued).toHaveLength(25);
  expect(answers.filter(({ body }) => body.code === "credit_limit")).toHaveLength(75);
  expect(await creditOf(owner)).toMatchObject({ exposure: {}, reserved: { USD: "250" }, available: { USD: "0" } });

  expect(await outcomeOf(owner.accept(await app.quote(owner)))).toBe("credit_limit");
  await ok(desk.put(`/v1/counterparties/${owner.id}`, { creditLimits: { USD: "1" } }));
  const outcomes = await Promise.all(issued.map((quote) => outcomeOf(owner.accept(quote))));
  expect(new Set(outcomes)).toEqual(new Set(["accepted"]));
  expect((await creditOf(owner)).exposure).toEqual({ USD: "250" });
  expect((await creditOf(owner)).reserved).toEqual({});
});

const ENDINGS = {
  expires: (_, quote) => reachFinalAt(app, quote),
  "is cancelled": (_, { id }) => ok(desk.post(`/v1/quotes/${id}/cancel`)),
  "is declined": (owner, { id }) => ok(owner.post(`/v1/quotes/${id}/decline`)),
  "is halted": ({ id }) => ok(desk.post("/v1/halts", { counterpartyId: id, reason: "Test" })),
  "is replaced": (_, quote) => ok(replace(app, quote, { reserve: false })),
  "is rejected": (owner, quote) => ok(acceptStating(owner, quote, { price: "9" })),
  "is taken in part": (owner, quote) => ok(acceptStating(owner, quote, { quantity: "4" })),
  "loses its group": (_, __, rival, theirs) => ok(rival.accept(theirs)),
};

test.concurrent.for(Object.keys(ENDINGS))("what a quote held is free again when it %s", async (how, { expect }) => {
  const [owner, rival, instrument] = [await withLimit("100"), await app.counterparty(), newInstrument()];
  const [quote, theirs] = await issueGroup(app, [owner, { ...RESERVE, instrument, minQuantity: "1" }], [rival]);
  expect((await creditOf(owner)).available).toEqual({ USD: "90" });
  expect(await reservedIn(instrument)).toEqual({ long: "0", short: "10" });

  await ENDINGS[how](owner, quote, rival, theirs);
  await expect.poll(() => reservedIn(instrument)).toEqual({ long: "0", short: "0" });
  const { reserved, available } = await creditOf(owner);
  expect([reserved, available]).toEqual([{}, { USD: how === "is taken in part" ? "96" : "100" }]);
});

test("a replace that does not raise its reservation fits, even over a lowered limit, and one that does must fit", async () => {
  const [owner, instrument] = [await withLimit("10"), await instrumentWith("10")];
  const atBothLimits = async () => ok(replace(app, await ok(issue(owner, { instrument }))));
  expect(await verdict(replace(app, await atBothLimits(), { price: "1.01" }))).toBe("409 credit_limit");
  expect(await verdict(replace(app, await atBothLimits(), { price: "0.5", quantity: "11" }))).toBe(
    "409 position_limit",
  );

  const same = await atBothLimits();
  await ok(desk.put(`/v1/counterparties/${owner.id}`, { creditLimits: { USD: "1" } }));
  const smaller = await ok(replace(app, same, { quantity: "9" }));
  expect((await creditOf(owner)).reserved).toEqual({ USD: "9" });
  expect(await outcomeOf(owner.accept(smaller))).toBe("accepted");
});

test("a group reserves its largest member, and long and short do not offset", async () => {
  const [owner, instrument] = [await withLimit("40"), await instrumentWith("30")];
  const sized = (quantity, side) => [owner, { ...RESERVE, instrument, quantity, side }];
  await issueGroup(app, sized("10", "buy"), sized("30", "buy"), sized("20", "sell"));
  expect((await creditOf(owner)).reserved).toEqual({ USD: "30" });
  expect(await reservedIn(instrument)).toEqual({ long: "20", short: "30" });

  expect(await verdict(issue(owner, { instrument, quantity: "1" }))).toBe("409 position_limit");
  expect(await verdict(issue(owner, { instrument, side: "sell" }))).toBe("201");
});

test("a plain quote may use what its own group reserved, and what an earlier accept of its batch freed", async () => {
  const owner = await withLimit("10");
  const [, plain] = await issueGroup(app, [owner, RESERVE], [owner]);
  expect(await outcomeOf(owner.accept(plain))).toBe("accepted");

  const other = await withLimit("10");
  const [held, next] = [await ok(issue(other, { minQuantity: "1" })), await app.quote(other, { quantity: "6" })];
  const accepts = [{ token: held.token, quantity: "4" }, { token: next.token }];
  const { results } = await ok(other.post("/v1/accepts/batch", { accepts }, { headers: { prefer: "wait=30" } }));
  expect(results.map(({ status }) => status)).toEqual(["accepted", "accepted"]);
});

test("matches and amendments count what is reserved", async () => {
  const owner = await withLimit("25");
  const trade = await app.trade(owner);
  await ok(issue(owner));
  expect(await verdict(desk.post(`/v1/orders/${(await placeOrder(owner)).id}/match`))).toBe("409 credit_limit");
  const amend = (quantity) => desk.post(`/v1/trades/${trade.id}/amend`, { version: 1, quantity, reason: "Agreed" });
  expect(await verdict(amend("16"))).toBe("409 credit_limit");
  expect(await verdict(amend("15"))).toBe("200");
});

test("a batch that does not fit reserves nothing, and a suspension still rejects a reserved quote", async () => {
  const owner = await withLimit("15");
  const quotes = [termsFor(owner, RESERVE), termsFor(owner, RESERVE)];
  expect(await verdict(desk.post("/v1/quotes/batch", { quotes }))).toBe("409 credit_limit");
  expect((await creditOf(owner)).reserved).toEqual({});

  const quote = await ok(issue(owner));
  await ok(desk.put(`/v1/counterparties/${owner.id}`, { suspended: true }));
  expect(await outcomeOf(owner.accept(quote))).toBe("counterparty_suspended");
});

test("freeing a reservation does not wait for the counterparty's row", async () => {
  const owner = await withLimit("100");
  await twoWay(app, owner, RESERVE);
  await whileLocked(app, "select from counterparties where id = $1 for update", [owner.id], async () => {
    expect((await ok(desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }))).cancelled).toBe(2);
    expect((await creditOf(owner)).reserved).toEqual({});
  });
});

test("verify agrees with all of that, and names a corrupt reservation", async () => {
  const owner = await withLimit("100");
  const [bid, offer] = await twoWay(app, owner, RESERVE);
  await ok(owner.accept(bid));
  const rejected = await app.quote(owner, { quantity: "1000" });
  await ok(owner.accept(rejected));
  const cancelled = await ok(issue(owner));
  await ok(app.desk.post(`/v1/quotes/${cancelled.id}/cancel`));
  await expectCleanBooks(app);

  await app.sql("update quotes set ended_at = null where id = $1", cancelled.id);
  await app.sql("update quotes set status = 'open', ended_at = null where id = $1", offer.id);
  await app.sql("update quotes set reserve = true where id = $1", rejected.id);
  const { code, stdout, stderr } = await app.cli("verify");
  expect(code).toBe(1);
  expect(stdout + stderr).toContain(`quote ${offer.id} is open and holds a reservation, although its group has traded`);
  expect(stdout + stderr).toContain(`quote ${rejected.id} had a reservation, but was rejected for its credit limit`);
  expect(stdout + stderr).toContain(`${cancelled.id} is cancelled, but has no time of ending, and so still holds its`);
  await app.sql("update quotes set ended_at = now() where id = $1", cancelled.id);
});

test("`restored` frees every reservation, and cancels open requests", async () => {
  const owner = await withLimit("100");
  const request = await ok(owner.post("/v1/requests", { instrument: "EUR/USD", quantity: "10", currency: "USD" }));
  await ok(issue(owner, { requestId: request.id }));
  await Promise.all([...app.edges, ...app.workers].map((running) => running.stop()));
  await expect.poll(async () => (await app.cli("restored")).code).toBe(0);

  await app.startEdge();
  expect((await creditOf(owner)).available).toEqual({ USD: "100" });
  expect((await ok(owner.get(`/v1/requests/${request.id}`))).status).toBe("cancelled");
});
