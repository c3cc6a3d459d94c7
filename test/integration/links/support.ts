import { expect } from "vitest";
import { ok } from "../../support/caller.ts";
import { verdict } from "../../support/helpers.ts";

/** The price of a side, with room for a part. */
export const side = (price) => ({ price, quantity: "1000", minQuantity: "10" });

let lastAsOf = 0;

/** Moves prices, and gives each one's result. */
export async function tick(app, ...prices) {
  lastAsOf = Math.max(Date.now(), lastAsOf + 1);
  const items = prices.map(({ owner, ...item }) => ({ counterpartyId: owner.id, currency: "USD", ...item }));
  const body = { asOf: new Date(lastAsOf).toISOString(), ttlSeconds: 3600, prices: items };
  return (await ok(app.desk.post("/v1/prices", body))).results;
}

export const replace = (app, { id }, price = "2") =>
  ok(app.desk.post(`/v1/quotes/${id}/replace`, { price, ttlSeconds: 3600 }));

/** Waits, for no longer than is promised, until every edge refuses a credential. */
export const untilStopped = (app, holder) =>
  Promise.all(
    app.edges.map((edge) =>
      expect.poll(() => verdict(holder.get("/v1/quotes", { edge })), { timeout: 5000 }).toBe("401 unauthorized"),
    ),
  );
