import { assertDefined } from "../../platform/errors.ts";
import { idsAt } from "../../platform/ids.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid, orRefusal, Refusal } from "../../platform/refusal.ts";
import type { Instant } from "../../platform/time.ts";
import { findLookalikes, type Lookalikes, refuseLookalike } from "../limits/symbols.ts";
import { refuseCrossed } from "../quotes/crossed.ts";
import { Issuer, type Step, type Wanted } from "../quotes/issuer.ts";
import { asQuote, isLive, type Quote } from "../quotes/quote.ts";
import type { Deal } from "../quotes/scope.ts";
import type { LockedQuote } from "../quotes/store.ts";
import { type Arrival, CANCELLED, Withdrawing } from "../quotes/withdraw.ts";
import { LockedPrices } from "./locked.ts";
import { MAX_AHEAD_MS, type NewPrice, type TickError, type TickResult } from "./price.ts";
import { findCancelledSince, type StoredPrice, standing } from "./store.ts";

export interface Tick {
  /** When the desk made it. It orders ticks, it is their key, and their life counts from it. */
  asOf: Instant;
  ttlSeconds: number;
  /** Each for a different price. */
  items: TickItem[];
}

export interface TickItem extends Deal {
  /** Or why they cannot be read. */
  terms: NewPrice | Refusal;
  /** Equal for a repeat. */
  fingerprint: string;
}

/** Gives a result for each item, and the time. An item that is refused pulls its price, and spoils no other. */
export async function applyTick(tx: Transaction, tick: Tick, arrival: Arrival) {
  const { asOf, items } = tick;
  const prices = await LockedPrices.lock(tx, items, arrival.firstAccepts);
  const nextGroupId = idsAt(asOf, items.length);
  const steps = items.map((item): Step => {
    const price = prices.of(item);
    if (!price || (price.asOf ?? "") >= asOf) return { wanted: [], ending: [] };
    const isReached = ({ id }: Quote) => (prices.firstAccepts.get(id) ?? arrival.stamp) < arrival.stamp;
    return {
      wanted: quotesOf(item.terms, tick, nextGroupId),
      ending: prices.liveQuotesOf(price).filter((old) => !isReached(old)),
    };
  });
  const issuer = await Issuer.open(tx, steps, [...prices.quotes.values()], { skipStuck: true });
  const [isCancelledSince, lookalikes] = await tx.pipeline(
    // A pricer's clock may be a little ahead, and its tick must still yield to a mass cancel that arrived after it.
    findCancelledSince(arrival.receivedAt && arrival.receivedAt < asOf ? arrival.receivedAt : asOf),
    // Those that may be issued come first, so that an item which creates no symbol makes no other a lookalike.
    findLookalikes([...steps.flatMap(({ wanted }) => wanted), ...items].map(({ instrument }) => instrument)),
  );

  const ticking = new Ticking(tick, arrival, prices, issuer, lookalikes);
  const results = items.map((item, i) => ticking.apply(item, assertDefined(steps[i]).wanted, isCancelledSince(item)));
  tx.write(...prices.writes(), ...issuer.writes(), ...ticking.withdrawing.writes(issuer.events));
  return { results, now: issuer.now };
}

const SIDE_NAMES = { sell: "bid", buy: "offer" } as const;

/** The two sides of a price are a group. Nothing is ever added to that group, so it needs no row to lock. */
function quotesOf(terms: TickItem["terms"], { asOf, ttlSeconds }: Tick, nextGroupId: () => string): Wanted[] {
  if (terms instanceof Refusal || !terms.currency) return [];
  const { counterpartyId, instrument, currency, bid, offer, reserve, unit, reference, description, graceSeconds } =
    terms;
  const groupId = bid && offer ? nextGroupId() : null;
  const quoteOf = (side: Quote["side"], { price, quantity, minQuantity }: NonNullable<NewPrice["bid"]>): Wanted => ({
    counterpartyId,
    instrument,
    side,
    price,
    quantity,
    minQuantity,
    currency,
    reserve,
    unit,
    reference,
    description,
    graceSeconds,
    asOf,
    ttlSeconds,
    groupId,
    expiresAt: null,
    requestId: null,
  });
  return [bid && quoteOf("sell", bid), offer && quoteOf("buy", offer)].filter((quote) => quote !== null);
}

/** Works out what a tick does to each of its locked prices. */
class Ticking {
  readonly withdrawing: Withdrawing;
  readonly #tooFarAhead: Refusal | undefined;

  constructor(
    private readonly tick: Tick,
    private readonly arrival: Arrival,
    private readonly prices: LockedPrices,
    private readonly issuer: Issuer,
    private readonly lookalikes: Lookalikes,
  ) {
    this.withdrawing = new Withdrawing(issuer.massCancels, prices.firstAccepts, issuer.now);
    if (Date.parse(tick.asOf) - Date.parse(issuer.now) <= MAX_AHEAD_MS) return;
    const message = `is over ${MAX_AHEAD_MS / 1000} s ahead of the server's clock (it is now ${issuer.now})`;
    this.#tooFarAhead = invalid({ path: "asOf", message });
  }

  apply(item: TickItem, wanted: Wanted[], isCancelledSince: boolean): TickResult {
    const { asOf } = this.tick;
    const price = this.prices.of(item);
    if (!price) {
      const error = invalid({ path: "counterpartyId", message: "names no counterparty" }).toJSON();
      return failed(item, null, false, error);
    }
    // It must not become the price's `asOf`, which would supersede every true tick until then.
    if (this.#tooFarAhead) return this.#pull(item, price, this.#tooFarAhead);

    const isSuperseded = isCancelledSince || (price.asOf ?? "") > asOf;
    if (!isSuperseded && price.asOf !== asOf) return this.#set(item, price, wanted);
    // It may have arrived before the tick that overtook it, and so before an accept which that tick let through.
    this.#withdraw(this.prices.liveQuotesOf(price, asOf));
    if (isSuperseded) return { status: "superseded", ...this.#standing(price), acceptedFirst: false };
    if ((price.fingerprint ?? item.fingerprint) === item.fingerprint) return this.#resultOf(item, price, []);
    const detail = "This price has had a tick with this asOf and other terms. Give each tick an asOf of its own.";
    return this.#pull(item, price, new Refusal("idempotency_key_reused", detail));
  }

  #set(item: TickItem, price: StoredPrice, wanted: Wanted[]): TickResult {
    const { prices, issuer } = this;
    const old = prices.liveQuotesOf(price);
    const acceptedFirst = this.#wasReached(price);
    const ending = old.filter((quote) => this.withdrawing.wouldEnd(quote, this.arrival));
    const drafted = orRefusal(() => this.#draft(item, wanted, ending));
    const sides = drafted instanceof Refusal ? [] : drafted;

    this.#withdraw(old, acceptedFirst ? [] : sides);
    for (const quote of sides) issuer.add(quote, this.arrival.actor);
    const idOf = (side: Quote["side"]) => sides.find((quote) => quote.side === side)?.id ?? null;
    prices.record(price, {
      asOf: this.tick.asOf,
      fingerprint: item.fingerprint,
      bidId: idOf("sell"),
      offerId: idOf("buy"),
      acceptedFirst,
      // Without the counterparty's state, which would be stale in a repeat.
      error: drafted instanceof Refusal ? drafted.with({ counterparty: undefined }).toJSON() : null,
    });
    return this.#resultOf(item, price, sides);
  }

  #draft({ terms, instrument }: TickItem, wanted: Wanted[], ending: Quote[]): Quote[] {
    const { asOf, ttlSeconds } = this.tick;
    const { issuer } = this;
    if (terms instanceof Refusal) throw terms;
    // Also for a pull, which would otherwise be told that all is done while the price that it meant stands.
    refuseLookalike(this.lookalikes, instrument);
    if (wanted.length === 0) return [];
    const pathOf = ({ side }: Pick<Quote, "side">) => `${SIDE_NAMES[side]}.`;
    const sides = wanted.map((side) => issuer.draft(side, asOf, pathOf(side)));
    refuseCrossed(sides);
    issuer.check(sides, ending, pathOf);
    if (sides.every(({ expiresAt }) => expiresAt > issuer.now)) return sides;
    throw new Refusal("expired", `Its life of ${ttlSeconds} s from asOf had ended (it is now ${issuer.now}).`);
  }

  /** For an error that leaves the price's latest tick as it is. */
  #pull(item: TickItem, price: StoredPrice, refusal: Refusal): TickResult {
    const acceptedFirst = this.#wasReached(price);
    this.#withdraw(this.prices.liveQuotesOf(price));
    return failed(item, price.asOf, acceptedFirst, refusal.toJSON());
  }

  /** Whether an accept of the price's last tick has traded, or arrived before this tick and is still to be decided. */
  #wasReached(price: StoredPrice): boolean {
    return this.prices
      .sidesOf(price)
      .some((old) => old.status === "accepted" || (isLive(old) && !this.withdrawing.wouldEnd(old, this.arrival)));
  }

  #withdraw(quotes: LockedQuote[], successors: Quote[] = []): void {
    for (const quote of quotes) {
      const successor = successors.find(({ side }) => side === quote.side);
      this.withdrawing.withdraw(quote, this.arrival, successor ? { status: "replaced", successor } : CANCELLED);
      if (!isLive(quote)) this.issuer.release(quote);
    }
  }

  #standing(price: StoredPrice) {
    const { bid, offer, ...rest } = standing(price, this.prices.quotes);
    return { ...rest, bid: bid && asQuote(bid), offer: offer && asQuote(offer) };
  }

  /** Of the price's latest tick, with its quotes as they are now. */
  #resultOf(item: TickItem, price: StoredPrice, issued: Quote[]): TickResult {
    const { asOf, acceptedFirst, error, bidId, offerId } = price;
    if (error) return failed(item, asOf, acceptedFirst, error);
    const sideOf = (id: string | null) => {
      const earlier = this.prices.quotes.get(id);
      return earlier ? asQuote(earlier) : (issued.find((quote) => quote.id === id) ?? null);
    };
    const { counterpartyId, instrument } = item;
    return {
      status: "set",
      counterpartyId,
      instrument,
      asOf,
      bid: sideOf(bidId),
      offer: sideOf(offerId),
      acceptedFirst,
    };
  }
}

function failed(deal: Deal, asOf: Instant | null, acceptedFirst: boolean, error: TickError): TickResult {
  const { counterpartyId, instrument } = deal;
  return { status: "error", ...error, counterpartyId, instrument, asOf, bid: null, offer: null, acceptedFirst };
}
