import { useEffect, useState } from "preact/hooks";
import type { Price, Quote, StoppedPrice } from "../../../../client/index.ts";
import { type Live, take, useLive } from "../state/live.ts";
import { useSession } from "../state/session.ts";
import type { ItemResult } from "../state/shortfall.ts";
import { quotesOf } from "./terms.ts";

/** How many prices the board reads, and posts at once. */
export const MAX_PRICES = 10_000;

/** All of it is the server's, so every tab shows the same. */
export interface Standing {
  /** With their open sides. */
  live: Price[];
  usedUp: Price[];
  refused: Extract<StoppedPrice, { status: "error" }>[];
  /** There may be more than were read. */
  isCut: boolean;
}

export const nameOfPrice = ({ counterpartyId, instrument }: Pick<Price, "counterpartyId" | "instrument">) =>
  `${counterpartyId} ${instrument}`;

export function useStanding(now: number): Live<Standing> {
  const limit = 1000;
  // The long list is read again only when a quote changes. What merely runs out is dropped by the clock.
  const open = useLive({
    on: ["quote", "trade", "accept"],
    everyMs: 60_000,
    read: async (client, options) => ({
      startedAt: performance.now(),
      prices: await take(MAX_PRICES, client.listPrices({ limit }, options)),
    }),
  });
  const answered = useAnsweredSince(open.data?.startedAt ?? 0);
  // A refusal that pulls nothing has no event.
  const stopped = useLive({
    on: ["quote", "trade", "accept"],
    everyMs: 3000,
    read: (client, options) => take(MAX_PRICES, client.listStoppedPrices({ limit }, options)),
  });
  return {
    data: open.data && stopped.data && standingAt(now, [open.data.prices, answered], stopped.data),
    stale: Boolean(open.stale || stopped.stale),
    error: open.error ?? stopped.error,
  };
}

/** What this tab has set since a read began. Without it, the next edit could start from the price that was just moved. */
function useAnsweredSince(startedAt: number): Price[] {
  const { decisions } = useSession();
  const [answers, setAnswers] = useState<{ at: number; prices: Price[] }[]>([]);
  useEffect(
    () =>
      decisions.done.listen((done) => {
        const { results = [] } = (done?.answer ?? {}) as { results?: ItemResult[] };
        const prices = results.filter((result) => result.status === "set");
        setAnswers((earlier) => [...earlier.filter(({ at }) => at > startedAt), { at: performance.now(), prices }]);
      }),
    [decisions, startedAt],
  );
  return answers.flatMap(({ at, prices }) => (at > startedAt ? prices : []));
}

/** The lists come from different moments, so of each price the latest tick counts. */
function standingAt(time: number, open: Price[][], stopped: StoppedPrice[]): Standing {
  const now = new Date(time).toISOString();
  const latest = new Map<string, Price>();
  for (const price of [...open.flat(), ...stopped]) {
    if (price.asOf >= (latest.get(nameOfPrice(price))?.asOf ?? "")) latest.set(nameOfPrice(price), price);
  }
  const ifOpen = (quote: Quote | null) => (quote?.status === "open" && quote.expiresAt > now ? quote : null);
  const current = stopped.filter((price) => latest.get(nameOfPrice(price)) === price);
  return {
    live: [...latest.values()]
      .map((price) => ({ ...price, bid: ifOpen(price.bid), offer: ifOpen(price.offer) }))
      .filter(({ bid, offer }) => bid ?? offer),
    usedUp: current.filter((price) => quotesOf(price).some(({ expiresAt }) => expiresAt > now)),
    refused: current.filter((price) => price.status === "error"),
    isCut: [...open, stopped].some(({ length }) => length >= MAX_PRICES),
  };
}

export function groupBy<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
