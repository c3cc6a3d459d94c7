import { ok } from "../support/caller.ts";

const TABLES = {
  quotes: `select id, status,
      round(extract(epoch from least(ended_at, closed_at, expires_at)) * 1000)::float8 as "openUntil" from quotes`,
  orders: "select id, status from orders",
  outcomes: `select quote_id as "quoteId", body from outcomes`,
  trades: `select id, version, status, agreement, quote_id as "quoteId", order_id as "orderId",
      counterparty_id as "counterpartyId", instrument, side, trim_scale(quantity) as quantity,
      trim_scale(price) as price, currency, (extract(epoch from booked_at) * 1000)::float8 as "bookedAt"
    from trades`,
  events: `select id, type, counterparty_id as "counterpartyId" from events`,
  counterparties: "select id, exposure from counterparties",
  prunes: "select quotes::int from prunes",
  instruments: "select symbol, position from instruments",
};

/** What the checker needs, read from a deployment that has come to rest. */
export async function readBooks(deployment) {
  const books = {};
  for (const [table, query] of Object.entries(TABLES)) books[table] = await deployment.sql(query);
  const listed = async (what) => (await ok(deployment.desk.get(`/v1/${what}`))).data;
  books.reserved = [...(await listed("counterparties")), ...(await listed("instruments"))].map(
    ({ id, symbol, reserved }) => ({
      name: id ?? symbol,
      amounts: Object.values(reserved),
    }),
  );
  books.receiptKeys = (await ok(deployment.desk.get("/v1/receipt-keys"))).keys;
  return { ...books, verify: await deployment.cli("verify") };
}
