import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS, termsFor } from "../../support/deployment.ts";
import {
  deployForFile,
  expectInvalid,
  lockWaiters,
  newKey,
  placeOrder,
  verdict,
  whileHeldBack,
} from "../../support/helpers.ts";

const app = await deployForFile({ edges: 2, workers: 0 });
const { desk } = app;
const owner = await app.counterparty();
const issue = (terms, options) => desk.post("/v1/quotes", termsFor(owner, terms), options);
const replayed = ({ headers }) => headers["idempotent-replayed"] === "true";

test("a repeat gets the first status and says that it is a replay, on any edge", async () => {
  const key = newKey();
  const [first, second] = [await issue({}, key), await issue({}, { ...key, edge: app.edges[1] })];
  expect([first, second].map((answer) => [answer.status, replayed(answer)])).toEqual([
    [201, false],
    [201, true],
  ]);
  expect(second.body).toEqual(first.body);
});

test("a duplicate that arrives while the first is at work waits for it and gets the same answer", async () => {
  const [order, key] = [await placeOrder(owner), newKey()];
  const match = (edge) => desk.post(`/v1/orders/${order.id}/match`, {}, { ...key, edge });
  const { answers } = await whileHeldBack(app, "update on orders", "true", async (untilHeld) => {
    const first = match(app.edges[0]);
    await untilHeld();
    const answers = Promise.all([first, match(app.edges[1])]);
    // The duplicate tries for its key again and again.
    await expect.poll(() => lockWaiters(app)).toBe(1);
    return { answers };
  });
  const [one, other] = await answers;
  expect([one.status, other.status, other.text]).toEqual([200, 200, one.text]);
  expect([one, other].map(replayed)).toEqual([false, true]);
});

test("a repeated creation shows the resource as it is now, and a repeated transition its first answer", async () => {
  const [placing, matching] = [newKey(), newKey()];
  const order = await ok(owner.post("/v1/orders", TERMS, placing));
  const matched = await desk.post(`/v1/orders/${order.id}/match`, {}, matching);
  await ok(desk.post(`/v1/trades/${matched.body.trade.id}/settle`));
  expect(await ok(owner.post("/v1/orders", TERMS, placing))).toMatchObject({
    status: "matched",
    trade: { status: "settled" },
  });
  expect((await desk.post(`/v1/orders/${order.id}/match`, {}, matching)).text).toBe(matched.text);
});

test("a 409 is stored, so a late copy cannot succeed after its sender was told no", async () => {
  const [suspended, key] = [await app.counterparty({ suspended: true }), newKey()];
  const refused = await issue({ counterpartyId: suspended.id }, key);
  await ok(desk.put(`/v1/counterparties/${suspended.id}`, { suspended: false }));
  const again = await issue({ counterpartyId: suspended.id }, key);
  expect([again.status, again.text, replayed(again), again.headers["content-type"]]).toEqual([
    409,
    refused.text,
    true,
    "application/problem+json",
  ]);
  expect(await app.count("quotes where counterparty_id = $1", suspended.id)).toBe(0);
});

test("other errors are not stored, and leave the key free", async () => {
  const key = newKey();
  await expectInvalid(issue({ quantity: "0" }, key), "quantity");
  await expectInvalid(issue({ counterpartyId: "nobody" }, key), "counterpartyId");
  expect(await verdict(desk.post(`/v1/quotes/${key.key}/cancel`, {}, key))).toBe("404 not_found");
  expect(await verdict(issue({}, key))).toBe("201");
});

test("the same key with other terms, another subject or another route is a 422", async () => {
  const [[first, second], issuing, cancelling] = [await app.quotes(owner, 2), newKey(), newKey()];
  await ok(issue({}, issuing));
  await ok(desk.post(`/v1/quotes/${first.id}/cancel`, {}, cancelling));
  for (const call of [
    issue({ price: "1.000000000000000001" }, issuing),
    issue({ reference: "other" }, issuing),
    desk.post(`/v1/quotes/${second.id}/cancel`, {}, cancelling),
    desk.post(`/v1/quotes/${first.id}/link`, {}, cancelling),
  ]) {
    expect(await verdict(call)).toBe("422 idempotency_key_reused");
  }
});

test("terms are compared by value: order, spacing, spelling and metadata make no difference", async () => {
  const key = newKey();
  const day = new Date(Date.now() + 5 * 86_400_000).toISOString().slice(0, 10);
  const first = await ok(
    owner.post("/v1/orders", { ...TERMS, price: "1.5", expiresAt: `${day}T10:00:00Z`, metadata: { try: 1 } }, key),
  );
  const respelt = `{ "metadata": {"try": 2}, "reference": null, "expiresAt": "${day}T12:00:00.000+02:00",
    "currency": "usd", "price": "1.50", "quantity": 10.0, "side": "BUY", "instrument": "eur/usd " }`;
  expect(await ok(owner.post("/v1/orders", respelt, key))).toEqual(first);

  const limits = newKey();
  await ok(desk.put(`/v1/counterparties/${owner.id}`, { creditLimits: { USD: "1000", EUR: "2" } }, limits));
  expect(
    replayed(await desk.put(`/v1/counterparties/${owner.id}`, { creditLimits: { eur: 2, usd: "1000.0" } }, limits)),
  ).toBe(true);
});

test("a key belongs to the desk or a counterparty, not to the API key that first sent it", async () => {
  const key = newKey();
  const [quote, order] = [await ok(issue({}, key)), await ok(owner.post("/v1/orders", TERMS, key))];
  const otherDesk = app.caller((await ok(desk.post("/v1/keys", { role: "desk" }))).secret);
  expect(await ok(otherDesk.post("/v1/quotes", termsFor(owner), key))).toEqual(quote);
  expect(await ok((await app.newKey(owner.id)).post("/v1/orders", TERMS, key))).toEqual(order);
  expect(await verdict((await app.counterparty({ id: "desk" })).post("/v1/orders", TERMS, key))).toBe("201");
});

test("a key never expires", async () => {
  const key = newKey();
  const quote = await ok(issue({}, key));
  await app.sql("update idempotency_keys set created_at = now() - interval '10 years'");
  expect(await ok(issue({}, key))).toEqual(quote);
});

test("a key is 1 to 255 printable characters, and the same bare or in double quotes", async () => {
  const key = "a b;'%".padEnd(255, "x");
  expect(await ok(issue({}, { key: `"${key}"` }))).toEqual(await ok(issue({}, { key })));
  await expectInvalid(desk.post(`/v1/quotes/${newKey().key}/cancel`, {}, { key: "" }), "Idempotency-Key");
  for (const bad of [`${key}x`, '""', "tab\there", "café"])
    await expectInvalid(issue({}, { key: bad }), "Idempotency-Key");
});
