import { setTimeout as sleep } from "node:timers/promises";
import { relayed } from "../recorder.ts";
import { TERMS } from "./books.ts";

/** Groups, requests, reservations, halts, settlements, scopes and links, with a worker running. */
export async function tradeForADay({ recorder }, { desk, counterparty, linkTo }) {
  const birch = await counterparty("birch", { name: "Birch & Co", creditLimits: { USD: "100000" } });
  const bounds = { currency: "USD", minPrice: "1", maxPrice: "2", maxQuantity: "500000" };
  await desk.put("/v1/instruments/COPPER", { positionLimit: "1000000", ...bounds });
  const terms = (fields) => ({ counterpartyId: "birch", ...TERMS, instrument: "COPPER", ttlSeconds: 3600, ...fields });
  const quote = (fields) => desk.post("/v1/quotes", terms(fields));
  const trade = async () => (await birch.accept({ token: (await quote()).token })).trade;
  async function twoWay(fields) {
    const quotes = [terms({ side: "sell", price: "1.08", ...fields }), terms(fields)];
    return (await desk.post("/v1/quotes/batch", { quotes, exclusive: true })).quotes;
  }

  const keyFor = async (fields, maker = desk) => recorder.as((await maker.post("/v1/keys", fields)).secret);
  const pricer = await keyFor({ role: "desk", scopes: ["quote"], label: "Pricer" });
  const reader = await keyFor({ role: "desk", scopes: [] });
  const manager = await keyFor({ role: "counterparty", counterpartyId: "birch", scopes: ["manage"] });
  const managed = await keyFor({ role: "counterparty", counterpartyId: "birch" }, manager);
  for (const holder of [pricer, reader, manager, managed]) await holder.get("/v1/me");

  // An outcome for each reason that came with groups, declines and stated terms.
  const [bid, offer] = await twoWay({ minQuantity: "100", reserve: true });
  await birch.accept({ token: offer.token, quantity: "400", price: TERMS.price, side: "buy" });
  await birch.accept({ token: bid.token });
  await birch.accept({ token: (await quote()).token, quantity: "1" });
  const declined = await quote();
  await birch.post(`/v1/quotes/${declined.id}/decline`, { reason: "Too dear" });
  await birch.accept({ token: declined.token });
  const relay = await desk.post("/v1/relays", { counterpartyId: "birch", quantityPath: "/data/tonnes" });
  const data = { token: (await quote({ minQuantity: "1" })).token, tonnes: "2.5" };
  await recorder.call(relayed(relay, { type: "quote.accepted", data }));
  await desk.post("/v1/quotes", terms({ price: "108.25" }), { status: 409 });
  await desk.post("/v1/quotes", terms({ quantity: "200000", reserve: true }), { status: 409 });

  const streamed = await quote();
  const oldLink = await linkTo(streamed);
  const replacements = [streamed, offer, { id: "none" }].map(({ id }) => ({ id, price: "1.1", ttlSeconds: 3600 }));
  const [successor] = (await pricer.post("/v1/quotes/replace", { replacements })).results;

  const asked = { instrument: "COPPER", quantity: "1000", currency: "USD", ttlSeconds: 3600 };
  const request = (fields) => birch.post("/v1/requests", { ...asked, ...fields });
  await birch.accept({ token: (await twoWay({ requestId: (await request({ reference: "R-1" })).id }))[0].token });
  await desk.post(`/v1/requests/${(await request()).id}/decline`, { reason: "No market" });
  await birch.post(`/v1/requests/${(await request({ side: "buy" })).id}/cancel`);
  await request({ ttlSeconds: 1 });
  const openRequest = await request();

  await desk.put("/v1/instruments/NICKEL", { currency: "USD" });
  await quote({ instrument: "NICKEL" });
  await desk.post(`/v1/halts/${(await desk.post("/v1/halts", { instrument: "NICKEL", reason: "A drill" })).id}/lift`);
  const halt = await pricer.post("/v1/halts", { counterpartyId: "birch", instrument: "NICKEL", reason: "Limit up" });
  await desk.post("/v1/quotes", terms({ instrument: "NICKEL" }), { status: 409 });
  await desk.post("/v1/halts", { counterpartyId: "paused", reason: "In default" });

  async function settle(trades, options) {
    const body = { counterpartyId: "birch", currency: "USD", reference: "End of day" };
    return desk.post(
      "/v1/settlements",
      { ...body, trades: trades.map(({ id, version }) => ({ id, version })) },
      options,
    );
  }
  const paid = [await trade(), await trade()];
  await desk.get(`/v1/trades?settlementId=${(await settle(paid)).id}`);
  await settle([await trade()]);
  await settle(paid, { status: 409 });

  // Each way in which the desk can have changed a trade, or not, since its counterparty agreed to it.
  const change = ({ id, version }, how, fields) => desk.post(`/v1/trades/${id}/${how}`, { version, ...fields });
  const amend = (booked, price) => change(booked, "amend", { price, reason: "Agreed by phone" });
  const order = await birch.post("/v1/orders", { ...TERMS, instrument: "COPPER" });
  const trades = {
    accepted: await trade(),
    matched: (await desk.post(`/v1/orders/${order.id}/match`)).trade,
    allocated: await change(await trade(), "allocate", { allocations: [{ account: "fund", quantity: "1000" }] }),
    amended: await amend(await trade(), "1.2"),
    amendedBack: await amend(await amend(await trade(), "1.2"), TERMS.price),
    amendedAndSettled: await change(await amend(await trade(), "1.2"), "settle"),
    cancelled: await change(await trade(), "cancel", { reason: "An error" }),
  };
  const unsettled = await trade();

  const [liveBid, liveOffer] = await twoWay({ minQuantity: "100", reserve: true });
  const groupLink = await linkTo(liveBid);
  await groupLink.get(`/v1/quotes/${liveBid.id}/siblings`);
  // Only its reservation lets this group trade now.
  await desk.put("/v1/counterparties/birch", { creditLimits: { USD: "1" } });
  await sleep(2000);
  await birch.get("/v1/halts");
  for (const path of ["balances?counterpartyId=birch", "counterparties/birch", "instruments/COPPER"]) {
    await desk.get(`/v1/${path}`);
  }

  const secrets = Object.entries({ birch, pricer, reader, manager, managed, oldLink, groupLink });
  return {
    keys: Object.fromEntries(secrets.map(([name, { secret }]) => [name, secret])),
    ...{ terms: terms(), streamed, successor, openRequest, halt, trades, unsettled, liveBid, liveOffer },
  };
}
