import { Firmquote } from "../../../src/client/index.ts";
import { TERMS } from "../../support/deployment.ts";

async function all(items) {
  const gathered = [];
  for await (const item of items) gathered.push(item);
  return gathered;
}

/** Makes every call of the client library, and meets every kind of conflict. `receiver` is the URL of a webhook's. */
export async function tour(url, deskKey, receiver) {
  const desk = new Firmquote({ url, key: deskKey });
  const refused = (call) => call.catch((error) => (error.name === "RefusedError" ? error : Promise.reject(error)));
  const counterpartyId = "acme";
  const terms = { ...TERMS, counterpartyId, ttlSeconds: 3600 };

  await desk.putCounterparty(counterpartyId, { name: "Acme", creditLimits: { USD: "1000" } });
  const key = await desk.createKey({ role: "counterparty", counterpartyId, label: "tour" });
  const partner = new Firmquote({ url, key: key.secret });
  const webhook = await desk.createWebhook({ url: receiver, allowPrivate: true });
  await desk.putInstrument("EUR/USD", { positionLimit: "100000" });
  await desk.adjustPosition("EUR/USD", { quantity: "-5", reason: "Hedged" });

  const quote = await desk.issueQuote(terms);
  const [two, three, four, large] = await desk.issueQuotes([terms, terms, terms, { ...terms, quantity: "5000" }]);
  await partner.getAccept(quote.id);
  const { trade } = await partner.accept(quote.token, { reference: "PO-1", metadata: { book: "fx" } });
  const [second] = await partner.acceptBatch([two.token, large.token, "nonsense", { token: "" }]);
  await refused(partner.accept("nonsense"));
  await partner.getAccept(quote.id);
  await desk.cancelQuote((await desk.replaceQuote(three.id, { price: "2", ttlSeconds: 60 })).id);
  await refused(desk.cancelQuote(quote.id));
  const link = new Firmquote({ url, key: new URL((await desk.linkQuote(quote.id)).url).hash.slice(1) });
  await Promise.all([link.getQuote(quote.id), link.getTrade(trade.id), refused(link.getMe())]);
  const standing = await desk.createLink({ counterpartyId, label: "Yard" });
  const page = new Firmquote({ url, key: new URL(standing.url).hash.slice(1) });
  await Promise.all([
    page.getPage({ tapped: quote.id }),
    link.getPage(),
    desk.getLink(standing.id),
    all(desk.listLinks()),
  ]);

  await desk.amendTrade(trade.id, { version: 1, price: "1.5", reason: "Agreed" });
  await refused(desk.amendTrade(trade.id, { version: 1, price: "2", reason: "Stale" }));
  await refused(desk.amendTrade(trade.id, { version: 2, price: "2000", reason: "Too much" }));
  await link.disputeTrade(trade.id, { version: 2, reason: "Not agreed" });
  await partner.affirmTrade(trade.id, { version: 2 });
  await refused(link.disputeTrade(trade.id, { version: 2 }));
  await desk.bookTrade({ ...TERMS, counterpartyId, reason: "Regraded", corrects: trade.id });
  await Promise.all([link.getReceipt(trade.id), link.getReceiptKeys(), all(link.listTradeVersions(trade.id))]);
  await Promise.all([desk.revokeLink(standing.id), desk.unlinkQuote(quote.id)]);
  await all(desk.listTrades({ agreement: ["unconfirmed", "disputed"] }));
  await desk.allocateTrade(trade.id, { version: 2, allocations: [{ account: "a", quantity: "10" }] });
  await partner.listBalances({ to: new Date() });
  await refused(desk.createSettlement({ counterpartyId, currency: "USD", trades: [trade] }));
  await desk.settleTrade(trade.id, { version: 3 });
  await desk.cancelTrade(second.trade.id, { reason: "In error" });

  const [matched, declined, cancelled] = await Promise.all([1, 2, 3].map(() => partner.order(TERMS).submit()));
  const trades = [(await desk.matchOrder(matched.id, { price: "0.9" })).trade];
  const settlement = await desk.createSettlement({ counterpartyId, currency: "USD", trades });
  await desk.declineOrder(declined.id);
  await partner.cancelOrder(cancelled.id);
  await refused(partner.order({ ...TERMS, price: "1,5" }).submit());
  await desk.putInstrument("TIN", { version: 0 });
  await refused(desk.putInstrument("TIN", { version: 0 }));
  await refused(desk.putCounterparty(counterpartyId, { version: 0 }));
  await desk.cancelQuotes({ instrument: "TIN" }, { idempotencyKey: "once" });
  await refused(desk.cancelQuotes({ all: true }, { idempotencyKey: "once" }));

  const asked = { instrument: "EUR/USD", quantity: "10", currency: "USD" };
  const [request, unwanted, withdrawn] = await Promise.all([1, 2, 3].map(() => partner.placeRequest(asked)));
  const answers = ["buy", "sell"].map((side) => ({
    ...terms,
    side,
    requestId: request.id,
    reserve: true,
    minQuantity: "1",
  }));
  const [bid, offer] = await desk.issueQuotes(answers, { exclusive: true });
  const [newBid] = await desk.replaceQuotes([bid, quote].map(({ id }) => ({ id, price: "1.1", ttlSeconds: 60 })));
  await new Firmquote({ url, key: new URL((await desk.linkQuote(offer.id)).url).hash.slice(1) }).listSiblings(offer.id);
  await partner.getRequest(request.id, { waitSeconds: 1 });
  await partner.declineQuote(offer.id, { reason: "Too low" });
  await partner.accept(newBid.token, { quantity: "4", price: "1.1", side: "buy" });
  await refused(partner.cancelRequest(request.id));
  await desk.declineRequest(unwanted.id, { reason: "No market" });
  await partner.cancelRequest(withdrawn.id);
  await desk.putInstrument("EUR/USD", { currency: "USD" });
  await refused(desk.issueQuote({ ...terms, currency: "EUR" }));

  const price = (instrument, bid) => ({
    counterpartyId,
    instrument,
    currency: "USD",
    bid: { price: bid, quantity: "10" },
    offer: { price: "2", quantity: "10" },
  });
  await desk.setPrices([price("ZINC", "1"), price("LEAD", "3")], { ttlSeconds: 3600 });
  await desk.setPrices([price("ZINC", "1")], { ttlSeconds: 3600, asOf: new Date(0) });
  await Promise.all([desk.listPrices(), desk.listStoppedPrices(), partner.listPrices({ instrument: "ZINC" })].map(all));

  const halt = await desk.startHalt({ instrument: "TIN", reason: "Limit down" });
  await refused(desk.issueQuote({ ...terms, instrument: "TIN" }));
  await Promise.all([desk.listHalts(), partner.listHalts(), desk.listAccepts({ status: "pending" })].map(all));
  await all(desk.listWithdrawals());
  await desk.liftHalt(halt.id);

  const relay = await desk.createRelay({ counterpartyId });
  await desk.putRelay(relay.id, { referencePath: null });
  for (const type of ["ping", "quote.accepted"]) {
    const body = JSON.stringify({ type, data: { token: four.token } });
    const headers = { authorization: `Bearer ${key.secret}` };
    await (await fetch(`${url}/v1/relays/${relay.id}/accepts`, { method: "POST", headers, body })).text();
  }
  await desk.retryWebhook(webhook.id);

  await Promise.all([
    partner.getMe(),
    desk.getMe(),
    desk.getTrade(trade.id),
    desk.getSettlement(settlement.id),
    desk.getOrder(matched.id),
    desk.getCounterparty(counterpartyId),
    desk.getInstrument("EUR/USD"),
    desk.getKey(key.id),
    desk.getRelay(relay.id),
    desk.getWebhook(webhook.id),
    desk.listAlarms(),
    partner.getActivity(counterpartyId),
    refused(desk.getQuote("nothing")),
    refused(new Firmquote({ url, key: "wrong" }).getMe()),
    ...[
      desk.listQuotes({ limit: 2 }),
      desk.listAccepts({ from: new Date(0) }),
      desk.listTrades(),
      desk.listTradeVersions(trade.id),
      desk.listSettlements(),
      desk.listOrders(),
      desk.listRequests(),
      desk.listCounterparties(),
      desk.listInstruments(),
      desk.listKeys(),
      desk.listActivity(),
      desk.listRelays(),
      desk.listWebhooks(),
      desk.listDeliveries(webhook.id),
      desk.listEvents({ follow: false }),
      partner.listEvents({ follow: false }),
    ].map(all),
  ]);
  await Promise.all([
    desk.deleteRelay(relay.id),
    desk.deleteWebhook(webhook.id),
    desk.revokeKey(key.id, { cascade: true }),
  ]);
  for (const list of ["quotes", "orders", "trades", "settlements"]) await all(desk.exportCsv(list));
  await all(desk.searchEvents({ limit: 10 }));
}
