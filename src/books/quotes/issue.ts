import { notionalOf } from "../../platform/decimal.ts";
import { idsAt } from "../../platform/ids.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import { expiryOf } from "../../platform/schema/lifetime.ts";
import { addSeconds } from "../../platform/time.ts";
import { appendEvents, quoteEvent } from "../events/append.ts";
import { preTradeCheck, refuseIf } from "../limits/check.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { refuseLookalikes, registerInstruments } from "../limits/instruments.ts";
import type { NewQuote, Quote } from "./quote.ts";
import { asQuote } from "./quote.ts";
import { insertQuotes } from "./store.ts";

/** Issues all of these quotes or none. `pathOf` says where one stands in the request, for errors. */
export async function issueQuotes(
  tx: Transaction,
  requests: NewQuote[],
  actor: string,
  pathOf = (_index: number) => "",
): Promise<Quote[]> {
  const symbols = requests.map((request) => request.instrument);
  const [counterparties, now] = await tx.pipeline(
    findCounterparties(requests.map((request) => request.counterpartyId)),
    NOW,
    refuseLookalikes(symbols, (i) => `${pathOf(i)}instrument`),
  );
  const owners = new Map(counterparties.map((counterparty) => [counterparty.id, counterparty]));
  const nextId = idsAt(now, requests.length);

  const quotes = requests.map((request, i) => {
    if (!owners.has(request.counterpartyId)) {
      throw invalid({ path: `${pathOf(i)}counterpartyId`, message: "names no counterparty" });
    }
    const expiresAt = expiryOf(request, now, pathOf(i));
    return asQuote({
      ...request,
      id: nextId(),
      status: "open",
      notional: notionalOf(request),
      createdAt: now,
      expiresAt,
      finalAt: addSeconds(expiresAt, request.graceSeconds),
      tradeId: null,
      replacedBy: null,
    });
  });
  for (const quote of quotes) {
    const counterparty = owners.get(quote.counterpartyId);
    refuseIf(preTradeCheck({ suspended: counterparty?.suspended }), quote, { counterparty });
  }

  const events = quotes.map((quote) => quoteEvent("quote.issued", quote, actor));
  tx.write(registerInstruments(symbols), insertQuotes(quotes, now), ...appendEvents(now, events));
  return quotes;
}
