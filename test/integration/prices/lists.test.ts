import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deployForFile, reachExpiry } from "../../support/helpers.ts";
import { pull, short, tickerOf, twoWay } from "./support.ts";

const app = await deployForFile();
const { desk } = app;
const { tick } = tickerOf(app);
const stoppedOf = async ({ id }) =>
  (await ok(desk.get("/v1/prices/stopped"))).data.filter(({ counterpartyId }) => counterpartyId === id);

test("a price that is used up is listed with its sides, less one that the desk cancelled, until its life ends", async () => {
  const owner = await app.counterparty();
  const first = await tick(twoWay(owner));
  expect(await stoppedOf(owner)).toEqual([]);
  await ok(owner.accept(first.offer));
  expect(await stoppedOf(owner)).toMatchObject([
    { status: "used_up", asOf: first.asOf, bid: { status: "cancelled" }, offer: { status: "accepted" } },
  ]);
  expect(JSON.stringify(await stoppedOf(owner))).not.toContain("token");

  const second = await tick(twoWay(owner));
  await ok(desk.post(`/v1/quotes/${second.bid.id}/cancel`));
  expect(await stoppedOf(owner)).toEqual([]);
  await ok(owner.accept(second.offer));
  expect(await stoppedOf(owner)).toMatchObject([{ bid: null, offer: { id: second.offer.id } }]);
  await reachExpiry(app, second.offer);
  expect(await stoppedOf(owner)).toEqual([]);
});

test("a refusal is listed, to the desk alone, until a tick or a mass cancel covers its price", async () => {
  const [owner, other] = [await app.counterparty(), await app.counterparty()];
  const cross = () =>
    tick(twoWay(owner, 10, { bid: { price: "12", quantity: "1" } }), { asOf: new Date().toISOString() });
  await tick(twoWay(other));
  await cross();
  await ok(desk.post("/v1/quotes/cancel", { counterpartyId: other.id }));
  expect((await stoppedOf(owner)).map(short)).toEqual(["crossed"]);
  expect((await owner.get("/v1/prices/stopped")).status).toBe(403);
  await ok(desk.post("/v1/quotes/cancel", { instrument: "EUR/USD" }));
  expect(await stoppedOf(owner)).toEqual([]);

  await cross();
  expect(await stoppedOf(owner)).toHaveLength(1);
  await tick(pull(owner));
  expect(await stoppedOf(owner)).toEqual([]);
});

test("live quotes can be listed by their origin", async () => {
  const owner = await app.counterparty();
  const [{ bid, offer }, issued] = [await tick(twoWay(owner)), await app.quote(owner)];
  const idsOf = async (origin) =>
    (await ok(owner.get(`/v1/quotes?status=open&origin=${origin}`))).data.map(({ id }) => id);
  expect([await idsOf("tick"), await idsOf("issue")]).toEqual([[bid.id, offer.id], [issued.id]]);
  expect((await owner.get("/v1/quotes?origin=tick")).status).toBe(400);
});
