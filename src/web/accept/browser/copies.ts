import type { Page, PageTrade, ReceiptKeys, ReceiptPayload } from "../../../client/types.ts";

// The signed receipts on this phone, and how they compare with what the books say now.

export type ReceiptKey = ReceiptKeys["keys"][number];

/** A signed receipt, as it is stored. Later releases must be able to read it. */
export interface Copy {
  receipt: string;
  /** The one key that checks it. */
  keys: ReceiptKey[];
  /** By the server's clock. */
  keptAt: number;
  // What the receipt says.
  counterpartyId: string;
  account: string;
  trade: PageTrade;
  /** For a trade that `firmquote rebook` booked, the id that it had first. */
  rebookedFrom?: unknown;
  /** The browser would not store it, so it lasts only while the page is open. */
  isUnstored?: boolean;
}

/** By trade, in the order in which they were kept. */
export type Copies = Record<string, Copy[]>;

export function withCopies(copies: Copies, more: Copy[]): Copies {
  const all = { ...copies };
  for (const copy of more) {
    const kept = all[copy.trade.id] ?? [];
    const same = kept.find(({ trade }) => nameOf(trade) === nameOf(copy.trade));
    if (same && !same.isUnstored) continue;
    all[copy.trade.id] = [...kept.filter((other) => other !== same), copy].sort((a, b) => a.keptAt - b.keptAt);
  }
  return all;
}

/** The header or the payload of a compact JWS. */
export function partOf<Part>(jws: string, index: 0 | 1): Part {
  const bytes = atob((jws.split(".")[index] ?? "").replace(/-/g, "+").replace(/_/g, "/"));
  return JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
}

export function copyOf(receipt: string, key: ReceiptKey, keptAt: number): Copy {
  const { trade, quote, counterpartyName: account } = partOf<ReceiptPayload>(receipt, 1);
  const { id, version, status, agreement = "agreed", quoteId, instrument, side, quantity, price, currency } = trade;
  const {
    groupId = null,
    unit = null,
    reference = "deskReference" in trade ? trade.deskReference : null,
    quantity: offered = null,
  } = quote ?? {};
  const { counterpartyId, bookedAt, updatedAt } = trade;
  const terms = { instrument, side, quantity, price, currency, unit, offered, booked: { quantity, price } };
  const shown = { id, version, status, agreement, quoteId, groupId, reference, bookedAt, updatedAt, ...terms };
  // The metadata of any other trade is the counterparty's own.
  const rebookedFrom = "metadata" in trade && trade.via === "desk" ? trade.metadata?.rebookedFrom : undefined;
  return { receipt, keys: [key], keptAt, counterpartyId, account, trade: shown, rebookedFrom };
}

/** What `firmquote receipt` checks. The file is also a JWK set. */
export const fileOf = ({ receipt, keys }: Copy) => JSON.stringify({ receipt, keys });

const termsOf = ({ status, instrument, side, quantity, price, currency }: PageTrade) =>
  JSON.stringify([status, instrument, side, quantity, price, currency]);

/** Receipts that say different things have different names, so none can take another's place. */
export const nameOf = (trade: PageTrade) => `${trade.id} ${trade.version} ${trade.agreement} ${termsOf(trade)}`;

/** The earliest copy of a version is the one that counts. */
const copyOfVersion = (copies: Copy[], version: number) => copies.find(({ trade }) => trade.version === version);

export const latestOf = (copies: Copy[] = []) =>
  copyOfVersion(copies, Math.max(...copies.map(({ trade }) => trade.version)));

export interface Conflict {
  copy: Copy;
  /** What the books say in its place. */
  books: PageTrade;
}

/** A kept receipt that the books contradict. `older` are those from before the read: any other may just be newer. */
export function conflictOf(trade: PageTrade, kept: Copy[] = [], older: Copy[] = []): Conflict | undefined {
  // Of earlier versions the page is told the quantity and the price. Only a booked trade has a next version.
  const earlier = [{ version: 1, ...trade.booked }, trade.change?.agreed ?? []]
    .flat()
    .filter(({ version }) => version < trade.version)
    .map((terms): PageTrade => ({ ...trade, ...terms, status: "booked" }));
  for (const books of [trade, ...earlier]) {
    const copy = copyOfVersion(kept, books.version);
    if (copy && termsOf(copy.trade) !== termsOf(books)) return { copy, books };
  }
  const latest = latestOf(older);
  return latest && latest.trade.version > trade.version ? { copy: latest, books: trade } : undefined;
}

/** The ids of kept trades that this read would have listed, were they in the books. */
export function lostTrades({ trades, listedFrom }: Page, kept: Copies, named: string | undefined): string[] {
  const listed = new Set(trades.map(({ id }) => id));
  return Object.keys(kept).filter((id) => !listed.has(id) && (id >= (listedFrom ?? "") || id === named));
}

/** The id of the trade that took a lost one's place, on the terms of its latest receipt, and is not lost itself. */
export function successorOf(id: string, kept: Copies, lost: string[]): string | undefined {
  const last = latestOf(kept[id]);
  if (!last) return undefined;
  const isSuccessor = ({ trade, rebookedFrom }: Copy) =>
    rebookedFrom === (last.rebookedFrom ?? id) && termsOf(trade) === termsOf(last.trade) && !lost.includes(trade.id);
  return Object.values(kept).flat().find(isSuccessor)?.trade.id;
}

/** Besides its first version, a trade's latest so many are fetched. */
const LATEST_VERSIONS = 5;

/** The receipts to fetch: each trade as it stands, and then earlier versions. `name` is for not asking twice. */
export function wantedReceipts(trades: PageTrade[], copies: Copies) {
  const current = trades
    .filter((trade) => !copies[trade.id]?.some((copy) => nameOf(copy.trade) === nameOf(trade)))
    .map((trade) => ({ id: trade.id, version: trade.version, name: nameOf(trade) }));
  const earlier = trades.flatMap(({ id, version: latest }) =>
    [1, ...Array.from({ length: LATEST_VERSIONS }, (_, back) => latest - back)]
      .filter((version) => version >= 1 && version < latest && !copyOfVersion(copies[id] ?? [], version))
      .map((version) => ({ id, version, name: `${id} ${version}` })),
  );
  return [...current, ...earlier];
}
