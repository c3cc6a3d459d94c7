// What the users of a release do, so that it stores one of everything.
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";

const TERMS = { instrument: "EUR/USD", side: "buy", quantity: "1000", price: "1.0825", currency: "USD" };

/** Sends a call as a transcript holds it. */
export async function send(url, { method, path, secret, key, headers, body }) {
  const response = await fetch(url + path, {
    method,
    headers: {
      ...(secret && { authorization: `Bearer ${secret}` }),
      ...(key && { "idempotency-key": key }),
      ...headers,
    },
    body: body && JSON.stringify(body),
  });
  const replayed = response.headers.has("idempotent-replayed");
  return { status: response.status, replayed, text: await response.text() };
}

/** Makes calls, and keeps them. */
export class Recorder {
  #calls = [];

  constructor(url) {
    this.url = url;
  }

  async call(call, status) {
    const answer = await send(this.url, call);
    if (status ? answer.status !== status : answer.status >= 300) throw new Error(`${call.path}: ${answer.text}`);
    if (!call.once) this.#calls.push(call);
    return JSON.parse(answer.text);
  }

  /** Someone's calls. A change gets a new key unless it is given one. */
  as(secret) {
    const change =
      (method) =>
      (path, body, { status, key = `key-${this.#calls.length}` } = {}) =>
        this.call({ method, path, secret, key, body }, status);
    return {
      secret,
      post: change("POST"),
      put: change("PUT"),
      delete: change("DELETE"),
      get: (path, once = false) => this.call({ method: "GET", path, secret, ...(once && { once }) }),
      accept: (body, wait = 30) =>
        this.call({
          method: "POST",
          path: body.accepts ? "/v1/accepts/batch" : "/v1/accepts",
          secret,
          headers: { prefer: `wait=${wait}` },
          body,
          ...(wait === 0 && { once: true }),
        }),
    };
  }

  /** Each call, with what the release answers to a repeat of it now. A later release must answer the same. */
  async repeatAll() {
    const calls = [];
    for (const call of this.#calls) calls.push({ ...call, answer: await send(this.url, call) });
    return calls;
  }
}

export function relayed(relay, body) {
  const time = new Date();
  const headers = {
    "webhook-id": "msg_1",
    "webhook-timestamp": String(Math.floor(time / 1000)),
    "webhook-signature": new Webhook(relay.secret).sign("msg_1", time, JSON.stringify(body)),
  };
  return { method: "POST", path: `/v1/relays/${relay.id}/accepts`, headers, body };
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
  const free = await counterparty("free", { name: "No limits, by default" });
  const paused = await counterparty("paused", { name: "Suspended later", creditLimits: { USD: "1" } });
  const late = await counterparty("late", { name: "Has accepts waiting", creditLimits: null });
  await desk.put("/v1/counterparties/paused", { creditLimits: null });

  await desk.put("/v1/instruments/XAU%2FUSD", { positionLimit: "100" });
  await desk.put("/v1/instruments/TIN", { positionLimit: "7" });
  await desk.put("/v1/instruments/TIN", { positionLimit: null });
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
  const pair = [terms({ side: "sell", price: "-0.5" }), terms({ instrument: "XAUUSD", quantity: "1" })];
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
  // What came of one header that was sent twice, and of two keys that only look like that.
  const doubled = await order({}, { key: "twice, twice" });
  await order({ quantity: "7" }, { key: "7" });
  await order({ quantity: "77" }, { key: "7,7" });

  await sleep(4000);
  await acme.accept({ token: tooLate.token });
  if ((await desk.get(`/v1/quotes/${lapsed.id}`)).status !== "expired") throw new Error("A quote did not expire.");

  const kept = { open, doubled: { id: doubled.id, terms: TERMS }, relay, down, revoked: revoked.secret };
  return { desk, acme, free, late, quote, linkTo, changed, kept };
}

/** With no worker, so that accepts wait. */
export async function leaveUnfinished({ recorder, sql, client, store }, books) {
  const { desk, acme, free, late, quote, linkTo, changed, kept } = books;
  const ofLate = (fields) => quote({ counterpartyId: "late", instrument: "ZINC", ttlSeconds: 2, ...fields });
  const secondKey = await desk.post("/v1/keys", { role: "counterparty", counterpartyId: "late" });
  const waiting = [await ofLate(), await ofLate(), await ofLate()];
  const timesOut = await ofLate({ graceSeconds: 1 });
  await late.accept({ token: waiting[0].token, reference: "first", metadata: { try: 1 } }, 0);
  await recorder.as(secondKey.secret).accept({ token: waiting[0].token, reference: "second" }, 0);
  await (await linkTo(waiting[1])).accept({ token: waiting[1].token }, 0);
  await late.accept({ accepts: [waiting[2], timesOut].map(({ token }) => ({ token })) }, 0);
  const arrivedBy = new Date().toISOString();
  const [closing, forLink, forRelay, forClient] = [await ofLate(), await quote(), await quote(), await quote()];
  const link = await linkTo(forLink);

  // A client that was cut off: its accept never arrived, and its order did.
  const cutOff = new AbortController();
  const fetchAsBefore = globalThis.fetch;
  globalThis.fetch = () => Promise.reject(new Error("No network"));
  const partner = new client.Firmquote({ url: recorder.url, key: acme.secret, store });
  const draft = partner.order(TERMS);
  const options = { signal: cutOff.signal };
  const stranded = [partner.accept(forClient.token, { reference: "resumed", ...options }), draft.submit(options)];
  await sleep(3200);
  cutOff.abort();
  await Promise.allSettled(stranded);
  globalThis.fetch = fetchAsBefore;
  const order = await acme.post("/v1/orders", draft.terms, { key: draft.idempotencyKey });

  // The fixture must outlive the 90 days that the API allows, so what is live is given decades.
  await sql(`update quotes set expires_at = expires_at + interval '50 years', final_at = final_at + interval '50 years'
    where status = 'open' and expires_at > now()`);
  await sql(
    "update quotes set final_at = final_at + interval '50 years' where status = 'open' and expires_at <= now() and id <> $1",
    timesOut.id,
  );
  await sql("update orders set expires_at = expires_at + interval '50 years' where status = 'pending'");

  // Two pages of each list, so that a cursor of each is kept.
  for (const list of ["quotes", "trades", "orders", "accepts"].map((name) => `/v1/${name}?counterpartyId=acme`)) {
    await desk.get(`${list}&after=${(await desk.get(`${list}&limit=2`)).next}`);
  }
  for (const list of ["counterparties", "instruments", "keys", "relays", "webhooks"]) {
    await desk.get(`/v1/${list}?after=${(await desk.get(`/v1/${list}?limit=1`)).next}`);
  }
  for (const list of [`${changed}/versions`, `/v1/webhooks/${kept.down.id}/deliveries`]) {
    await desk.get(`${list}?after=${(await desk.get(`${list}?limit=1`)).next}`);
  }
  for (const reader of [desk, acme]) {
    await reader.get(`/v1/events?limit=1000&after=${(await reader.get("/v1/events?limit=3")).next}`);
  }
  await Promise.all([acme.get("/v1/me"), free.get("/v1/me"), link.get(`/v1/quotes/${forLink.id}`)]);

  return {
    keys: { acme: acme.secret, late: late.secret, link: link.secret },
    cursor: (await acme.get("/v1/events?limit=1000", true)).next,
    resumed: { quoteId: forClient.id, orderId: order.id },
    ...{ waiting, timesOut, arrivedBy, closing, forLink, forRelay },
  };
}
