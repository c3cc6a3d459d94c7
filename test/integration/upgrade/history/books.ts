// What the users of a release do, so that it stores one of everything.
import { setTimeout as sleep } from "node:timers/promises";
import { relayed } from "../recorder.ts";

export const TERMS = { instrument: "EUR/USD", side: "buy", quantity: "1000", price: "1.0825", currency: "USD" };

/** First of all, since a prune takes every quote that has ended, unless a webhook is still to get its events. */
export async function pruneSome({ recorder, credentials, run }) {
  const [desk, sample] = [recorder.as(credentials.desk), recorder.as(credentials.counterparty)];
  const issued = await desk.post("/v1/quotes", { counterpartyId: "sample", ...TERMS, ttlSeconds: 60 });
  const replace = ({ id }) => desk.post(`/v1/quotes/${id}/replace`, { price: "1.1", ttlSeconds: 60 });
  // This one has an outcome, so it is kept, and its `replacedBy` names a quote that is not.
  const kept = await replace(issued);
  const last = await replace(kept);
  await sample.accept({ token: kept.token });
  await desk.post(`/v1/quotes/${last.id}/cancel`);
  await sleep(1000);
  const { next } = await sample.get("/v1/events?limit=1000", { once: true });
  run("prune", "--before", new Date().toISOString());

  await desk.get(`/v1/quotes/${kept.id}`);
  await desk.get(`/v1/quotes/${last.id}`, { status: 404 });
  await sample.get(`/v1/events?after=${next}`);
  return last;
}

/** With a worker running. */
export async function fillBooks({ recorder, credentials, receiverUrl }) {
  const desk = recorder.as(credentials.desk);
  async function counterparty(id, fields) {
    await desk.put(`/v1/counterparties/${id}`, fields);
    const { secret } = await desk.post("/v1/keys", { role: "counterparty", counterpartyId: id, label: id });
    return recorder.as(secret);
  }
  const acme = await counterparty("acme", { name: "Acme Métaux", creditLimits: { USD: "1000000", EUR: "5.5" } });
  const free = await counterparty("free", { name: "No limits", creditLimits: "unlimited" });
  const paused = await counterparty("paused", { name: "Suspended later", creditLimits: { USD: "1" } });
  const late = await counterparty("late", { name: "Has accepts waiting", creditLimits: "unlimited" });
  await desk.put("/v1/counterparties/paused", { creditLimits: "unlimited" });

  await desk.put("/v1/instruments/EUR%2FUSD", { currency: "any" });
  await desk.put("/v1/instruments/XAU%2FUSD", { positionLimit: "100" });
  await desk.put("/v1/instruments/TIN", { positionLimit: "7" });
  await desk.put("/v1/instruments/TIN", { positionLimit: "unlimited" });
  await desk.post("/v1/instruments/TIN/adjustments", { quantity: "-2.5", reason: "Hedged" });

  const revoked = await desk.post("/v1/keys", { role: "ops" });
  await desk.delete(`/v1/keys/${revoked.id}`);

  const hook = (path, fields) => desk.post("/v1/webhooks", { url: receiverUrl + path, allowPrivate: true, ...fields });
  const up = await hook("/up");
  const url = `${receiverUrl.replace("//", "//books:hook-password@")}/down`;
  const down = await hook("", { url, counterpartyId: "acme", types: ["trade.booked", "quote.issued"] });
  await desk.post(`/v1/webhooks/${up.id}/retry`);
  await desk.delete(`/v1/webhooks/${(await hook("/up")).id}`);

  const firstRelay = await desk.post("/v1/relays", { counterpartyId: "acme" });
  const relay = await desk.put(`/v1/relays/${firstRelay.id}`, { referencePath: null });
  const paths = { typePath: null, tokenPath: "/t", referencePath: "/r" };
  const flatRelay = await desk.post("/v1/relays", { counterpartyId: "free", secret: relay.secret, ...paths });
  await desk.delete(`/v1/relays/${(await desk.post("/v1/relays", { counterpartyId: "acme" })).id}`);

  const terms = (fields) => ({ counterpartyId: "acme", ...TERMS, ttlSeconds: 3600, ...fields });
  const quote = (fields) => desk.post("/v1/quotes", terms(fields));
  const linkTo = async ({ id }) => recorder.as(new URL((await desk.post(`/v1/quotes/${id}/link`)).url).hash.slice(1));
  const trade = async (fields) => (await acme.accept({ token: (await quote(fields)).token })).trade;

  // Trades by every route, and an outcome for each reason.
  const full = await quote({ graceSeconds: 5, unit: "EUR", reference: "Q-1", description: 'Spot, "T+2"\n日本' });
  const first = await acme.accept({ token: full.token, reference: "PO-1", metadata: { b: 1, a: "é", c: null } });
  const pair = [terms({ side: "sell", price: "-0.5" }), terms({ instrument: "XAU/USD", quantity: "1" })];
  const { quotes } = await desk.post("/v1/quotes/batch", { quotes: pair });
  await acme.accept({ accepts: quotes.map(({ token }) => ({ token })) });
  const linked = await quote();
  const link = await linkTo(linked);
  await link.get(`/v1/trades/${(await link.accept({ token: linked.token })).trade.id}`);
  await recorder.call(relayed(relay, { type: "quote.accepted", data: { token: (await quote()).token } }));
  await recorder.call(relayed(flatRelay, { t: (await quote({ counterpartyId: "free" })).token, r: 77 }));

  await trade({ currency: "EUR" });
  await trade({ instrument: "XAU/USD", quantity: "101" });
  const [cancelled, replaced, ofPaused] = [await quote(), await quote(), await quote({ counterpartyId: "paused" })];
  await desk.post(`/v1/quotes/${cancelled.id}/cancel`);
  const open = await desk.post(`/v1/quotes/${replaced.id}/replace`, { price: "1.09", unit: null, ttlSeconds: 3600 });
  await desk.put("/v1/counterparties/paused", { suspended: true });
  await paused.accept({ token: ofPaused.token });
  await acme.accept({ accepts: [{ token: cancelled.token }, { token: replaced.token }] });
  await quote({ instrument: "LEAD" });
  await desk.post("/v1/quotes/cancel", { instrument: "LEAD" });
  const [tooLate, lapsed] = [await quote({ ttlSeconds: 1 }), await quote({ ttlSeconds: 1, graceSeconds: 1 })];

  // Versions, and refusals that are stored under their keys.
  const changed = `/v1/trades/${first.trade.id}`;
  await desk.post(`${changed}/amend`, { version: 1, price: "1.08", reason: "Agreed by phone" });
  const allocations = [600, 400].map((quantity, i) => ({ account: `fund-${i}`, quantity }));
  await desk.post(`${changed}/allocate`, { version: 2, allocations });
  await desk.post(`${changed}/amend`, { version: 1, quantity: "5", reason: "Stale" }, { status: 409 });
  await desk.post(`${changed}/settle`);
  await desk.post(`/v1/trades/${(await trade()).id}/cancel`, { reason: "An error" });
  await desk.post(`/v1/quotes/${full.id}/cancel`, undefined, { status: 409 });
  await desk.post("/v1/quotes", terms({ counterpartyId: "paused" }), { status: 409 });

  const order = (fields, options) => acme.post("/v1/orders", { ...TERMS, ...fields }, options);
  await desk.post(`/v1/orders/${(await order({ reference: "O-1", metadata: { n: 1 } })).id}/match`, { price: "1" });
  await desk.post(`/v1/orders/${(await order()).id}/match`);
  await desk.post(`/v1/orders/${(await order()).id}/decline`);
  await acme.post(`/v1/orders/${(await order({}, { key: '"quoted \\"key\\""' })).id}/cancel`);
  await order({ ttlSeconds: 1 });
  await order({ quantity: "77" }, { key: '"7,7"' });

  await sleep(4000);
  await acme.accept({ token: tooLate.token });
  if ((await desk.get(`/v1/quotes/${lapsed.id}`)).status !== "expired") throw new Error("A quote did not expire.");

  const kept = { open, relay, down, revoked: revoked.secret };
  return { desk, acme, free, late, counterparty, quote, linkTo, changed, kept };
}
