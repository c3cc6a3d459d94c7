import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  expectInvalid,
  exposureOf,
  newInstrument,
  newKey,
  placeOrder,
  reachOrderExpiry,
  times,
  verdict,
} from "../../support/helpers.ts";

const app = await deployForFile();
const { desk } = app;
const owner = await app.counterparty();
const match = ({ id }, body, options) => desk.post(`/v1/orders/${id}/match`, body, options);
const decline = ({ id }) => desk.post(`/v1/orders/${id}/decline`);
const cancel = ({ id }) => owner.post(`/v1/orders/${id}/cancel`);
const orderNow = ({ id }) => ok(desk.get(`/v1/orders/${id}`));
const secondsToLive = ({ createdAt, expiresAt }) => (Date.parse(expiresAt) - Date.parse(createdAt)) / 1000;

test("an order is pending for a day, unless it says otherwise", async () => {
  const order = await placeOrder(owner);
  expect(order).toMatchObject({ ...TERMS, counterpartyId: owner.id, status: "pending", trade: null });
  expect(await orderNow(order)).toEqual(order);
  expect([order, await placeOrder(owner, { ttlSeconds: 90 })].map(secondsToLive)).toEqual([86_400, 90]);
});

test("a repeated order is a status read: pending, and later matched with its trade", async () => {
  const key = newKey();
  const place = () => owner.post("/v1/orders", { ...TERMS, reference: "PO-1", metadata: { book: "fx" } }, key);
  const order = await ok(place());
  expect(await ok(place())).toEqual(order);

  const matched = await ok(match(order));
  expect(matched).toMatchObject({
    id: order.id,
    status: "matched",
    trade: {
      ...TERMS,
      orderId: order.id,
      quoteId: null,
      via: "order",
      counterpartyReference: "PO-1",
      metadata: { book: "fx" },
    },
  });
  expect(await place()).toMatchObject({ status: 201, body: matched, headers: { "idempotent-replayed": "true" } });
  expect(await eventsOf(app, order)).toEqual(["order.placed", "order.matched"]);
});

test("two counterparties that use the same Idempotency-Key make two orders, and neither sees the other's", async () => {
  const callers = [await app.counterparty(), await app.counterparty()];
  const orders = await Promise.all(callers.map((caller) => ok(caller.post("/v1/orders", TERMS, { key: "order-1" }))));
  for (const [i, caller] of callers.entries()) {
    expect(orders[i].counterpartyId).toBe(caller.id);
    expect((await ok(caller.get("/v1/orders"))).data).toEqual([orders[i]]);
    expect(await verdict(caller.get(`/v1/orders/${orders[1 - i].id}`))).toBe("404 not_found");
    expect(await verdict(caller.post(`/v1/orders/${orders[1 - i].id}/cancel`))).toBe("404 not_found");
  }
});

test.each([
  ["buy", "0.99", "1.01"],
  ["sell", "1.01", "0.99"],
])("an order to %s at 1 can be matched at %s, and not at %s", async (side, better, worse) => {
  const order = await placeOrder(owner, { side });
  await expectInvalid(match(order, { price: worse }), "price");
  expect(await ok(match(order, { price: better }))).toMatchObject({ price: "1", trade: { price: better } });
});

test("20 matches of one order under different keys book one trade", async () => {
  const order = await placeOrder(owner);
  const verdicts = await times(20, () => verdict(match(order)));
  expect(verdicts.sort()).toEqual(["200", ...Array(19).fill("409 wrong_state")]);
  expect(await app.count("trades where order_id = $1", order.id)).toBe(1);
});

test("a match meets the same limits as an accept, and a refusal leaves the order pending", async () => {
  const [limited, instrument] = [await app.counterparty({ creditLimits: { USD: "25" } }), newInstrument()];
  await app.trade(limited, { instrument });
  const order = await placeOrder(limited, { instrument, price: "2" });
  expect((await match(order)).body).toMatchObject({ status: 409, code: "credit_limit", order });
  await ok(desk.put(`/v1/instruments/${instrument}`, { positionLimit: "19" }));
  expect((await match(order, { price: "1.5" })).body).toMatchObject({ status: 409, code: "position_limit", order });
  await ok(desk.put(`/v1/instruments/${instrument}`, { positionLimit: "20" }));
  await ok(match(order, { price: "1.5" }));
  expect(await exposureOf(limited)).toEqual({ USD: "25" });
});

test("a suspended counterparty can place no order, and its pending ones cannot be matched", async () => {
  const caller = await app.counterparty();
  const order = await placeOrder(caller);
  await ok(desk.put(`/v1/counterparties/${caller.id}`, { suspended: true }));
  expect(await verdict(caller.post("/v1/orders", TERMS))).toBe("409 wrong_state");
  expect(await verdict(match(order))).toBe("409 wrong_state");
  expect(await verdict(caller.post(`/v1/orders/${order.id}/cancel`))).toBe("200");
});

test.each([
  ["declined", decline, cancel],
  ["cancelled", cancel, decline],
])("an order that is %s stays so, and ending it that way again is no error", async (status, end, endOtherwise) => {
  const placed = await placeOrder(owner);
  const order = { ...placed, status };
  expect([await ok(end(order)), await ok(end(order))]).toEqual([order, order]);
  for (const call of [match(order), endOtherwise(order)]) {
    expect((await call).body).toMatchObject({ status: 409, code: "wrong_state", order });
  }
  expect(await eventsOf(app, order)).toEqual(["order.placed", `order.${status}`]);
});

test("an order expires by itself when its time is up", async () => {
  const order = await placeOrder(owner);
  await reachOrderExpiry(app, order);
  await expect.poll(() => eventsOf(app, order)).toEqual(["order.placed", "order.expired"]);
  expect((await orderNow(order)).status).toBe("expired");
});

// Last, since it stops the worker.
test("an order whose time is up cannot be matched, declined or cancelled, even with no worker to expire it", async () => {
  await app.killWorkers();
  for (const end of [match, decline, cancel]) {
    const order = await placeOrder(owner);
    await reachOrderExpiry(app, order);
    expect((await end(order)).body).toMatchObject({ status: 409, code: "wrong_state", order: { status: "expired" } });
    expect((await orderNow(order)).status).toBe("expired");
  }
  await expectCleanBooks(app);
});
