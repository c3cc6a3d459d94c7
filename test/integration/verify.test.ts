import { expect, test } from "vitest";
import { verifyBooks } from "../../src/ops/verify.ts";
import { Postgres } from "../../src/platform/postgres/pool.ts";
import { ok } from "../support/caller.ts";
import { TERMS } from "../support/deployment.ts";
import { deployForFile, placeOrder, times } from "../support/helpers.ts";
import { tickerOf, twoWay } from "./prices/support.ts";

const app = await deployForFile();
const { desk } = app;
const owner = await app.counterparty({ id: "acme" });
const [trade, amended] = [await app.trade(owner), await app.trade(owner)];
await ok(
  desk.post(`/v1/trades/${amended.id}/amend`, {
    version: 1,
    quantity: "4",
    allocations: [{ account: "a", quantity: "4" }],
    reason: "Agreed",
  }),
);
const order = await ok(desk.post(`/v1/orders/${(await placeOrder(owner)).id}/match`));
const cancelled = await ok(desk.post(`/v1/quotes/${(await app.quote(owner)).id}/cancel`));
await ok(desk.post("/v1/instruments/TIN/adjustments", { quantity: "5", reason: "Hedge" }));
const settled = await app.trade(owner);
const settlement = await ok(
  desk.post("/v1/settlements", { counterpartyId: "acme", currency: "USD", trades: [{ id: settled.id, version: 1 }] }),
);
await ok(desk.delete(`/v1/keys/${(await app.newKey("acme")).keyId}`));
await ok(desk.delete(`/v1/relays/${(await ok(desk.post("/v1/relays", { counterpartyId: "acme" }))).id}`));
const hook = await ok(desk.post("/v1/webhooks", { url: "https://books.invalid", types: ["order.expired"] }));
await ok(desk.delete(`/v1/webhooks/${hook.id}`));
const byDesk = await ok(
  desk.post("/v1/trades", {
    ...TERMS,
    counterpartyId: "acme",
    currency: "EUR",
    reason: "Regraded",
    corrects: trade.id,
  }),
);
await ok(owner.post(`/v1/trades/${byDesk.id}/dispute`, { version: 1 }));
await ok(owner.post(`/v1/trades/${amended.id}/affirm`, { version: 2 }));
const { tick } = tickerOf(app);
const [moved, price] = [await tick(twoWay(owner, 10)), await tick(twoWay(owner, 20))];

/** Spoils a table while `check` runs. */
async function withDamage(damage, check) {
  const [, table] = /^(?:update|delete from) (\w+)/.exec(damage);
  await app.sql(`create table intact as table ${table}; ${damage}`);
  try {
    return await check();
  } finally {
    await app.sql(`set local session_replication_role = replica;
      delete from ${table}; insert into ${table} table intact; drop table intact`);
  }
}

async function mismatches() {
  const postgres = new Postgres(app.databaseUrl);
  return (await verifyBooks(postgres).finally(() => postgres.close())).mismatches;
}

test("verify exits 0 on sound books", async () => {
  expect(await app.cli("verify")).toMatchObject({ code: 0 });
});

test.each([
  [
    "an exposure is corrupted",
    `update counterparties set exposure = '{"USD": "24.000001"}'`,
    /acme.*24\.000001 USD.* 24\b/,
  ],
  ["a position is corrupted", "update instruments set position = 6 where symbol = 'TIN'", /TIN.* 6\b.* 5\b/],
  [
    "an event is deleted",
    `delete from events where subject_id = '${trade.id}'`,
    new RegExp(`${trade.id}.*trade.booked`),
  ],
])("verify exits 1 and names the row when %s", async (_, damage, line) => {
  const { code, stdout, stderr } = await withDamage(damage, () => app.cli("verify"));
  expect(code).toBe(1);
  expect(stdout + stderr).toMatch(line);
});

test.each([
  ["an exposure that has vanished", "update counterparties set exposure = '{}'", "acme"],
  ["a version that no PUT made", "update instruments set version = 1 where symbol = 'TIN'", "TIN"],
  ["a lost adjustment", "delete from adjustments", "TIN"],
  ["a lost trade", `delete from trades where id = '${trade.id}'`, trade.id],
  ["a lost outcome", `delete from outcomes where quote_id = '${trade.quoteId}'`, trade.quoteId],
  ["a lost order", `delete from orders where id = '${order.id}'`, order.id],
  ["a lost version", "delete from trade_versions", amended.id],
  ["a trade on other terms than its quote", `update quotes set price = 2 where id = '${trade.quoteId}'`, trade.id],
  ["a match at a worse price than its order's", `update orders set price = 0.5 where id = '${order.id}'`, order.id],
  ["a wrong notional", `update trades set price = 3 where id = '${amended.id}'`, amended.id],
  [
    "allocations that do not sum",
    `update trades set allocations = '[{"quantity": "3"}]' where id = '${amended.id}'`,
    amended.id,
  ],
  [
    "a cancelled quote that is open again",
    `update quotes set status = 'open' where id = '${cancelled.id}'`,
    cancelled.id,
  ],
  ["a lost price", "delete from prices", price.bid.id],
  ["a price that has moved on without its quotes", "update prices set as_of = as_of + '1 s'", price.offer.id],
  [
    "two ticks' quotes that are open together",
    `update quotes set status = 'open', replaced_by = null where id = '${moved.bid.id}'`,
    `${moved.bid.id} is open, although its price`,
  ],
  ["a crossed price", `update quotes set price = 30 where id = '${price.bid.id}'`, "acme EUR/USD has a bid of 30"],
  [
    "a trade past its quote's life",
    `update outcomes set received_at = now() + '1 day' where quote_id = '${trade.quoteId}'`,
    `${trade.quoteId} traded on an accept that arrived after`,
  ],
  ["a trade off its step", `update quotes set quantity_step = 3 where id = '${trade.quoteId}'`, "no multiple of 3"],
  ["a desk's trade on other terms", `update trades set side = 'sell' where id = '${byDesk.id}'`, "terms of its event"],
  ["a correction of nothing", "update trades set corrects = gen_random_uuid()", `${byDesk.id} corrects`],
  [
    "a dispute that was wiped",
    "update trades set agreement = 'agreed'",
    `${byDesk.id} is agreed, but should be disputed`,
  ],
  ["an accept that no longer binds", "update trades set agreement = 'unconfirmed'", `${trade.id} is unconfirmed`],
  ["an affirm that nobody sent", "delete from events where type = 'trade.affirmed'", `${amended.id} is agreed`],
  [
    "a settled dispute",
    `update trade_versions set trade = replace(trade::text, '"agreed"', '"disputed"')::json`,
    `${settled.id} was settled while`,
  ],
  ["a lost settlement", "delete from settlements", settlement.id],
  ["a settlement's wrong net", "update settlements set net = -net", settlement.id],
  ["a settlement in another currency than its trades", "update settlements set currency = 'EUR'", settlement.id],
  ["a trade that has left its settlement", "update trades set settlement_id = null", settlement.id],
  [
    "an event that a search would miss",
    `update quotes set ended_at = now() where id = '${cancelled.id}'`,
    cancelled.id,
  ],
  ...[
    "settlement.created",
    "position.adjusted",
    "key.created",
    "key.revoked",
    "webhook.created",
    "webhook.deleted",
    "relay.created",
    "relay.deleted",
    "quote.issued",
    "quote.cancelled",
    "trade.amended",
    "order.placed",
    "order.matched",
    "counterparty.changed",
    "instrument.changed",
  ].map((type) => [`a lost ${type} event`, `delete from events where type = '${type}'`, type]),
])("verify finds %s", async (_, damage, named) => {
  expect(await withDamage(damage, mismatches)).toContainEqual(expect.stringContaining(named));
});

test("verify finds nothing wrong while trades are being booked and changed", async () => {
  let busy = true;
  const load = times(4, async () => {
    while (busy) await ok(desk.post(`/v1/trades/${(await app.trade(owner)).id}/settle`));
  });
  const found = [];
  while ((await app.count("trades")) < 60) found.push(...(await mismatches()));
  busy = false;
  await load;
  expect(found).toEqual([]);
});
