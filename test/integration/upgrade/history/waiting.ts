// What is unfinished when a release stops. All of it belongs to the counterparty `late`, in instruments named ZINC.
import { setTimeout as sleep } from "node:timers/promises";
import { relayed, send } from "../recorder.ts";
import { TERMS } from "./books.ts";

/** Issues quotes to `late`. The transcript holds no answer that would change once they are decided. */
async function issue(desk, count, fields, { exclusive, each = [] } = {}) {
  const terms = (_, i) => ({ counterpartyId: "late", ...TERMS, ttlSeconds: 3600, ...fields, ...each[i] });
  const body = { quotes: Array.from({ length: count }, terms), exclusive };
  const { quotes } = await desk.post("/v1/quotes/batch", body, { once: true });
  return quotes.map(({ id, token }, i) => ({ id, token, ...each[i] }));
}

const lockQuotes = (quotes) => ["select from quotes where id = any($1) for update", [quotes.map(({ id }) => id)]];

/** What only a worker leaves behind: an accept that it could not apply, and a halt that it could not finish. */
export async function hinderWorker({ recorder, sql, whileLocked, startWorker }, { desk, late }) {
  const [stuck] = await issue(desk, 1, { instrument: "ZINC" });
  const [ended, acceptedLate, untouched] = await issue(desk, 3, { instrument: "ZINC-HALTED" });
  const body = { instrument: "ZINC-HALTED", reason: "Limit down" };
  const call = { method: "POST", path: "/v1/halts", secret: desk.secret, key: recorder.newKey(), body };
  await whileLocked(...lockQuotes([acceptedLate, untouched]), () => recorder.call({ ...call, once: true }, 503));

  await sql(`alter table trades add constraint planted check (quote_id <> '${stuck.id}')`);
  await whileLocked("select from mass_cancels where not finished for update", [], async () => {
    const worker = await startWorker();
    await late.accept({ token: acceptedLate.token });
    await late.leaveAccept({ token: stuck.token });
    await worker.until(/an accept job failed/);
    await worker.stop();
  });
  await sql("alter table trades drop constraint planted");
  return { stuck, unfinishedHalt: { call, quotes: [ended, acceptedLate, untouched] } };
}

/** Accepts that wait in each store, and withdrawals that arrived before and after them. No worker runs. */
export async function leaveRaces(world, { desk, late }) {
  const { recorder, sql, whileLocked, startEdge } = world;
  const keyFor = (fields) => desk.post("/v1/keys", fields);
  const doomed = [await keyFor({ role: "counterparty", counterpartyId: "late" }), await keyFor({ role: "desk" })];
  const relay = await desk.post("/v1/relays", { counterpartyId: "late" });
  const [withoutPostgres, withLostRedis] = [
    await world.startEdgeWithoutPostgres(),
    await world.startEdgeWithLostRedis(),
  ];
  // The edge without Postgres does not hear of this.
  for (const { id } of doomed) await desk.delete(`/v1/keys/${id}`);
  const revocationsBind = sleep(6000);

  const edgeThatLeavesIn = { Redis: withoutPostgres.url, Postgres: withLostRedis.url, both: recorder.url };
  const STORES = Object.keys(edgeThatLeavesIn);
  async function acceptInEachStore(quotes, details) {
    for (const [i, store] of STORES.entries()) {
      await late.leaveAccept({ token: quotes[i].token, ...details }, edgeThatLeavesIn[store]);
    }
    return quotes.map((quote, i) => ({ ...quote, store: STORES[i] }));
  }

  const callOf = ({ secret }, path, body) => ({ method: "POST", path, secret, key: recorder.newKey(), body });
  async function recordOnly(call) {
    const { recorded } = await recorder.call({ ...call, once: true }, 503, withoutPostgres.url);
    if (!recorded) throw new Error(`${call.path} was not recorded.`);
  }
  const commit = (call) => send(recorder.url, call);
  const commitAndLeaveUnfinished = (call, quotes) =>
    whileLocked(...lockQuotes(quotes.slice(0, -1)), () => recorder.call({ ...call, once: true }, 503));
  async function killItsEdge(call, quotes) {
    const edge = await startEdge();
    await whileLocked(...lockQuotes(quotes), async () => {
      const lost = send(edge.url, call).catch(() => {});
      while ((await sql("select from pg_stat_activity where wait_event_type = 'Lock'")).length === 0) await sleep(20);
      await Promise.all([edge.stop("SIGKILL"), lost]);
    });
  }

  const races = {};
  /** Three of its quotes are accepted before the withdrawal and three after it, one in each store. Two are not. */
  async function race(name, callsFor, { deliver = recordOnly, requested = false } = {}) {
    const instrument = `ZINC-${Object.keys(races).length}`;
    const asked = { instrument, quantity: TERMS.quantity, currency: "USD", ttlSeconds: 3600 };
    const each = [];
    for (let i = 0; requested && i < 8; i++) {
      each.push({ requestId: (await late.post("/v1/requests", asked, { once: true })).id });
    }
    const quotes = await issue(desk, 8, { instrument }, { each });
    const before = await acceptInEachStore(quotes.slice(0, 3));
    const calls = callsFor(quotes, instrument);
    for (const call of calls) await deliver(call, quotes);
    const after = await acceptInEachStore(quotes.slice(3, 6));
    races[name] = { calls, before, after, unaccepted: quotes.slice(6) };
  }
  const perQuote = (sender, verb, body) => (quotes) =>
    quotes.map(({ id }) => callOf(sender, `/v1/quotes/${id}/${verb}`, body));
  const perRequest = (sender, verb) => (quotes) =>
    quotes.map(({ requestId }) => callOf(sender, `/v1/requests/${requestId}/${verb}`, { reason: "Too slow" }));
  function batchReplace(quotes) {
    // This has passed by the time it is carried out, and had not when it arrived.
    const expiresAt = new Date(Date.now() + 5000).toISOString();
    return [
      callOf(desk, "/v1/quotes/replace", { replacements: quotes.map(({ id }) => ({ id, price: "2", expiresAt })) }),
    ];
  }
  const massCancel = (_, instrument) => [callOf(desk, "/v1/quotes/cancel", { instrument })];
  const halt = (_, instrument) => [
    callOf(desk, "/v1/halts", { counterpartyId: "late", instrument, reason: "An outage" }),
  ];

  await race("cancel", perQuote(desk, "cancel"));
  await race("committedCancel", perQuote(desk, "cancel"), { deliver: commit });
  await race("replace", perQuote(desk, "replace", { price: "2", ttlSeconds: 60 }));
  await race("batchReplace", batchReplace);
  await race("batchReplaceOfKilledEdge", batchReplace, { deliver: killItsEdge });
  await race("decline", perQuote(late, "decline", { reason: "Too dear" }));
  await race("declineRequest", perRequest(desk, "decline"), { requested: true });
  await race("cancelRequest", perRequest(late, "cancel"), { requested: true });
  await race("massCancel", massCancel);
  await race("unfinishedMassCancel", massCancel, { deliver: commitAndLeaveUnfinished });
  await race("halt", halt);

  const partial = await issue(desk, 3, { instrument: "ZINC", minQuantity: "100", reserve: true });
  const stated = { quantity: "250", price: TERMS.price, side: "buy", reference: "PO-9", metadata: { lot: 9 } };
  const partlyAccepted = await acceptInEachStore(partial, stated);
  const misstated = await acceptInEachStore(await issue(desk, 3, { instrument: "ZINC" }), { price: "1" });
  const [viaRelay] = await issue(desk, 1, { instrument: "ZINC" });
  await send(withoutPostgres.url, relayed(relay, { type: "quote.accepted", data: { token: viaRelay.token } }));

  // Each store holds the first accept of one group, which is of that group's last quote.
  const groups = [];
  for (const first of STORES.keys()) {
    const quotes = (await issue(desk, 3, { instrument: "ZINC" }, { exclusive: true })).reverse();
    for (const [i, { token }] of quotes.entries()) {
      await late.leaveAccept({ token }, edgeThatLeavesIn[STORES[(first + i) % STORES.length]]);
    }
    groups.push(quotes);
  }

  // Records that must come to nothing: a late copy of a mass cancel that was answered, and calls under revoked keys.
  await issue(desk, 1, { instrument: "ZINC-COPY" });
  const [answered] = massCancel([], "ZINC-COPY");
  await recorder.call(answered);
  const [issuedSince] = await issue(desk, 1, { instrument: "ZINC-COPY" });
  await recordOnly(answered);
  await revocationsBind;
  const [acceptedUnderRevokedKey, cancelledUnderRevokedKey] = await issue(desk, 2, { instrument: "ZINC" });
  await recorder.as(doomed[0].secret).leaveAccept({ token: acceptedUnderRevokedKey.token }, withoutPostgres.url);
  await desk.post(`/v1/quotes/${acceptedUnderRevokedKey.id}/cancel`, {}, { status: 409, once: true });
  await recordOnly(callOf(doomed[1], `/v1/quotes/${cancelledUnderRevokedKey.id}/cancel`));
  const notWithdrawn = [issuedSince, cancelledUnderRevokedKey];
  await late.leaveAccept({ accepts: notWithdrawn.map(({ token }) => ({ token })) });

  await Promise.all([withoutPostgres.stop(), withLostRedis.stop()]);
  return { races, partlyAccepted, misstated, viaRelay, groups, notWithdrawn, acceptedUnderRevokedKey };
}
