import { appendEvents, eventOf } from "../events/append.ts";
import { expiryOf, type Lifetime } from "../http/lifetime.ts";
import { invalid } from "../http/problem.ts";
import type { Terms } from "../http/shapes.ts";
import { notionalOf } from "../lib/decimal.ts";
import { idsAt } from "../lib/ids.ts";
import type { Transaction } from "../lib/postgres.ts";
import { addSeconds } from "../lib/time.ts";
import { findCounterparties, suspension } from "../limits/counterparties.ts";
import { refuseLookalikes, registerInstruments } from "../limits/instruments.ts";
import type { Quote } from "./quote.ts";
import { insertQuotes } from "./store.ts";

export type NewQuote = Terms & Lifetime & Pick<Quote, "graceSeconds" | "unit" | "reference" | "description">;

/** Issues all of these quotes or none. `pathOf` says where one stands in the request, for errors. */
export async function issueQuotes(
  tx: Transaction,
  requests: NewQuote[],
  actor: string,
  pathOf = (_index: number) => "",
): Promise<Quote[]> {
  const ownerIds = [...new Set(requests.map((request) => request.counterpartyId))];
  const symbols = requests.map((request) => request.instrument);
  const [owners, now] = await Promise.all([
    findCounterparties(tx, ownerIds),
    tx.now(),
    refuseLookalikes(tx, symbols, (i) => `${pathOf(i)}instrument`),
  ]);
  const known = new Set(owners.map(({ id }) => id));
  const nextId = idsAt(now, requests.length);

  const quotes = requests.map((request, i): Quote => {
    const { counterpartyId, instrument, side, quantity, price, currency, graceSeconds } = request;
    if (!known.has(counterpartyId))
      throw invalid({ path: `${pathOf(i)}counterpartyId`, message: "names no counterparty" });
    const expiresAt = expiryOf(request, now, pathOf(i));
    return {
      id: nextId(),
      status: "open",
      counterpartyId,
      instrument,
      side,
      quantity,
      price,
      currency,
      notional: notionalOf(request),
      unit: request.unit,
      reference: request.reference,
      description: request.description,
      graceSeconds,
      createdAt: now,
      expiresAt,
      finalAt: addSeconds(expiresAt, graceSeconds),
      tradeId: null,
      replacedBy: null,
    };
  });
  const counterparty = owners.find(({ suspended }) => suspended);
  if (counterparty) throw suspension(counterparty.id, { counterparty });

  const events = quotes.map((quote) => eventOf("quote.issued", quote, actor));
  await tx.write(registerInstruments(symbols), insertQuotes(quotes, now), ...appendEvents(now, events));
  return quotes;
}
