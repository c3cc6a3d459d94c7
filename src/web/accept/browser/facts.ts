import type { Outcome, Quote, TradeSummary } from "../../../client/types.ts";

/** What the page knows of one quote. */
export interface Offer {
  quote: Quote;
  /** The secret of this quote's own link. */
  secret: string;
  outcome?: Outcome;
  trade?: TradeSummary;
  /** When, by the server's clock, the trade was last known to stand as in `trade`. */
  tradeAsOf?: number;
  /** The server has an accept, from here or from elsewhere, and is yet to decide it. */
  pending?: boolean;
  /** When, by the server's clock, the latest poll began that found no accept. */
  noAcceptAt?: number;
}

/** A decision made on this phone. An accept with no quantity is for the whole quote. */
export type Tap =
  { kind: "accept"; quoteIds: [string]; quantity?: string | undefined } | { kind: "decline"; quoteIds: string[] };

/** What the page knows. */
export interface Facts {
  desk: string;
  /** The link's own quote, and then its counterparty's other quotes of the same group. */
  offers: Offer[];
  /** The group is yet to be listed, or a quote has ended since: another may have traded, or taken its place. */
  groupUnknown: boolean;
  /** The id of the quote that Accept is for. Only a person changes it, so a price never changes under a finger. */
  chosen: string;
  /** What was typed as the quantity, if anything was. */
  typed?: string | undefined;
  /** Which reading was picked, of a typed quantity that has two. */
  reading?: string | undefined;
  /** Decline was tapped, and is yet to be confirmed. */
  confirming: boolean;
  /** Made under this link, and not answered yet. */
  tap?: Tap | undefined;
  /** The phone holds an unconfirmed accept of one of these quotes, made under another link. */
  tappedElsewhere: boolean;
  /** The counterparty's name. */
  account?: string;
  /** The last attempt did not get through. */
  unreachable: boolean;
  /** The server does not honour the link. */
  refused: boolean;
}

export const offerOf = ({ offers }: Facts, id: string | undefined) => offers.find(({ quote }) => quote.id === id);

/** Whether it has had its answer, or never can have a trade. */
export const isOver = ({ outcome, quote }: Offer) =>
  Boolean(outcome) || (quote.status !== "open" && quote.status !== "closing");

export const hasTraded = ({ trade, quote }: Offer) => Boolean(trade ?? quote.tradeId);

export const isOpen = (offer: Offer, now: number) =>
  !isOver(offer) && offer.quote.status === "open" && now < Date.parse(offer.quote.expiresAt);

/** The terms that were accepted, which the desk may have changed since. Of a partial accept, only the outcome tells. */
export function acceptedTerms({ outcome, trade, quote }: Offer): Pick<Quote, "quantity" | "price"> | undefined {
  if (outcome?.status === "accepted") return outcome.trade;
  if (trade?.version === 1) return trade;
  return quote.minQuantity ? undefined : quote;
}
