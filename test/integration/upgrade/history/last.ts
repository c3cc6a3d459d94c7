import { setTimeout as sleep } from "node:timers/promises";
import { TERMS } from "./books.ts";

/** The last steps: accepts that outlive their quotes, clients that are cut off, and cursors. No worker runs. */
export async function stopForUpgrade({ recorder, sql, client, storeIn }, books) {
  const { desk, acme, free, late, quote, linkTo, changed, kept } = books;
  const ofLate = (fields) => quote({ counterpartyId: "late", instrument: "ZINC", ttlSeconds: 2, ...fields });
  const secondKey = await desk.post("/v1/keys", { role: "counterparty", counterpartyId: "late" });
  const waiting = [await ofLate(), await ofLate(), await ofLate()];
  const timesOut = await ofLate({ graceSeconds: 1 });
  await late.leaveAccept({ token: waiting[0].token, reference: "first", metadata: { try: 1 } });
  await recorder.as(secondKey.secret).leaveAccept({ token: waiting[0].token, reference: "second" });
  await (await linkTo(waiting[1])).leaveAccept({ token: waiting[1].token });
  await late.leaveAccept({ accepts: [waiting[2], timesOut].map(({ token }) => ({ token })) });
  const arrivedBy = new Date().toISOString();
  const [closing, forLink, forRelay, forClient] = [await ofLate(), await quote(), await quote(), await quote()];
  const link = await linkTo(forLink);

  const forDesk = await quote({ counterpartyId: "free" });

  // Clients that were cut off. The partner's order arrived, and nothing else did.
  const cutOff = new AbortController();
  const fetchAsBefore = globalThis.fetch;
  globalThis.fetch = () => Promise.reject(new Error("No network"));
  const partner = new client.Firmquote({ url: recorder.url, key: acme.secret, store: storeIn("client-store") });
  const pricer = new client.Firmquote({ url: recorder.url, key: desk.secret, store: storeIn("desk-store") });
  const draft = partner.order(TERMS);
  const options = { signal: cutOff.signal };
  const stranded = [
    partner.accept(forClient.token, { reference: "resumed", ...options }),
    draft.submit(options),
    pricer.cancelQuote(forDesk.id, options),
  ];
  for (const name of ["Superseded", "Resumed"]) {
    await sleep(100);
    stranded.push(pricer.putCounterparty("free", { name }, options));
  }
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
  await sql("update requests set expires_at = expires_at + interval '50 years' where status = 'open'");

  // Two pages of each list, so that a cursor of each is kept.
  for (const list of ["quotes", "trades", "orders", "accepts"].map((name) => `/v1/${name}?counterpartyId=acme`)) {
    await desk.get(`${list}&after=${(await desk.get(`${list}&limit=2`)).next}`);
  }
  const birchLists = ["requests", "settlements", "trades", "quotes"].map(
    (name) => `/v1/${name}?counterpartyId=birch&order=desc`,
  );
  for (const list of [...birchLists, "/v1/events?subjectId=birch"]) {
    await desk.get(`${list}&limit=8&after=${(await desk.get(`${list}&limit=1`)).next}`);
  }
  for (const list of ["counterparties", "instruments", "keys", "relays", "webhooks"]) {
    await desk.get(`/v1/${list}?after=${(await desk.get(`/v1/${list}?limit=1`)).next}`);
  }
  for (const list of [`${changed}/versions`, `/v1/webhooks/${kept.down.id}/deliveries`]) {
    await desk.get(`${list}?after=${(await desk.get(`${list}?limit=1`)).next}`);
  }
  await desk.get(`/v1/halts?limit=1&after=${(await desk.get("/v1/halts?limit=1")).next}`);
  await acme.get(`/v1/events?limit=1000&after=${(await acme.get("/v1/events?limit=3")).next}`);
  // The desk's whole feed would be most of the fixture, so it keeps the first event of each type.
  const types = new Set((await desk.get("/v1/events?limit=1000", { once: true })).data.map(({ type }) => type));
  for (const type of types) await desk.get(`/v1/events?limit=1&types=${type}`);
  await Promise.all([acme.get("/v1/me"), free.get("/v1/me"), link.get(`/v1/quotes/${forLink.id}`)]);

  return {
    keys: { acme: acme.secret, late: late.secret, link: link.secret },
    cursor: (await acme.get("/v1/events?limit=1000", { once: true })).next,
    resumed: { quoteId: forClient.id, orderId: order.id, cancelledId: forDesk.id },
    ...{ waiting, timesOut, arrivedBy, closing, forLink, forRelay },
  };
}
