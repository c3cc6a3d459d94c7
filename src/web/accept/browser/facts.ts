import type { Offer, Outcome, Page, PageTrade, Reason } from "../../../client/types.ts";
import type { Copies } from "./copies.ts";

/** A decision made on this phone. An accept with no quantity is for the whole quote. */
export type Tap =
  | {
      kind: "accept";
      quoteIds: [string];
      quantity?: string | undefined;
      /** As it was on the screen. Releases up to 0.2.0 did not store it. */
      offer?: Offer;
    }
  | { kind: "decline"; quoteIds: string[] };

/** This phone's answer to what the desk did to a trade, for the version that was on the screen. */
export interface Reply {
  kind: "affirm" | "dispute";
  tradeId: string;
  version: number;
  reason?: string | undefined;
  /** What the server said, if it would not take the reply. */
  refusal?: { code: string; message: string };
}

export const AGREEMENT_AFTER = { affirm: "agreed", dispute: "disputed" } as const;

/** What the person has picked and typed. None of it is stored. */
export interface Input {
  /** The offer that Accept is for, as it was last shown. */
  chosen?: Offer | undefined;
  /** Its price before it last moved. */
  was?: string | undefined;
  typed?: string | undefined;
  /** Which reading was picked, of a typed quantity that has two. */
  reading?: string | undefined;
  /** The question on the screen: `decline`, `dispute`, or the id of the recent trade that an accept would add to. */
  asking?: string | undefined;
  /** The trade whose receipt was opened. */
  tradeId?: string | undefined;
  /** How many rows the list of receipts has room for, while it is open. It lies over any other screen. */
  receipts?: number | undefined;
  /** Of a dispute. */
  reason?: string | undefined;
}

/** All that the page knows. */
export interface Facts {
  desk: string;
  /** The latest read, and when it came by the server's clock. */
  page?: Page | undefined;
  readAt: number;
  /** The latest tap under this link. */
  tap?: Tap | undefined;
  /** What the server said to it. `arrived` is a 202, or the answer to a decline. */
  answer?: Outcome | "arrived" | "unknown_token" | undefined;
  /** The person has moved on from it. */
  dismissed?: boolean;
  /** By trade, the latest reply that the server has not been seen to take. */
  replies: Record<string, Reply>;
  copies: Copies;
  /** The copies that were here when the latest read began, and the trade that it asked for. */
  compared?: { copies: Copies; named: string | undefined };
  input: Input;
  /** Whether the last attempt at each did not get through. */
  failing: { read?: boolean; tap?: boolean; reply?: boolean };
  /** The server does not honour the link. */
  refused?: boolean;
}

export const firstFacts = (desk: string): Facts => ({
  desk,
  readAt: 0,
  replies: {},
  copies: {},
  input: {},
  failing: {},
});

const NOTHING_READ: Page = {
  counterpartyId: "",
  account: "",
  standing: false,
  quoteId: null,
  offers: [],
  incomplete: false,
  pending: [],
  rejections: [],
  trades: [],
  listedFrom: null,
  moreUnconfirmed: false,
  balances: [],
};

/** The latest read, with the tap's own trade if that was booked since. So a receipt waits for no further round trip. */
export function pageOf({ page = NOTHING_READ, tap, answer }: Facts): Page {
  if (tap?.kind !== "accept" || typeof answer !== "object" || answer.status !== "accepted") return page;
  const { trade } = answer;
  const offer = tap.offer ?? offerIn(page, trade.quoteId);
  if (!offer || page.trades.some(({ id }) => id === trade.id)) return page;
  const { groupId, unit, reference, quantity: offered } = offer;
  const booked: PageTrade = {
    ...trade,
    agreement: "agreed",
    groupId,
    unit,
    reference,
    offered,
    booked: { quantity: trade.quantity, price: trade.price },
  };
  return { ...page, trades: [booked, ...page.trades] };
}

export const offerIn = ({ offers }: Page, id: string | null | undefined) => offers.find((offer) => offer.id === id);

export const isLive = ({ status }: Offer) => status === "open" || status === "closing";

type Grouped = Pick<Offer, "id" | "groupId">;

/** Whether at most one of the two can trade. */
const areRivals = (a: Grouped, b: Grouped) => (a.groupId ?? a.id) === (b.groupId ?? b.id);

/** The trade of this offer, or of another of its group. */
export const tradeOf = ({ trades }: Page, offer: Grouped) =>
  trades.find(({ quoteId, groupId }) => areRivals({ id: quoteId ?? "", groupId }, offer));

export interface Undecided {
  offer: Offer;
  quantity: string | null;
}

/** The accepts, from any phone, whose outcome is not known. Earliest first. */
export const undecidedIn = (page: Page): Undecided[] =>
  page.pending.flatMap(({ quoteId, quantity }) => {
    const offer = offerIn(page, quoteId);
    return offer && !tradeOf(page, offer) ? { offer, quantity } : [];
  });

export const undecidedOf = (page: Page, offer: Grouped) => undecidedIn(page).find((one) => areRivals(one.offer, offer));

/** A second tap could meet a new token, so an undecided accept holds back its whole instrument. */
export const heldBackBy = (page: Page, offer: Offer) =>
  undecidedIn(page).find((one) => one.offer.instrument === offer.instrument || areRivals(one.offer, offer));

/** Why an offer made no trade, on the server's word. Nothing while it has traded, or still may. */
export function reasonOf(page: Page, id: string): Reason | undefined {
  const rejection = page.rejections.find(({ offer }) => offer.id === id);
  if (rejection) return rejection.reason;
  const status = offerIn(page, id)?.status;
  return status === "cancelled" || status === "replaced" || status === "declined" || status === "expired"
    ? status
    : undefined;
}

/** What can be accepted now. */
export const openOffers = (page: Page, now: number) =>
  page.offers.filter(
    (offer) =>
      offer.status === "open" &&
      offer.token &&
      now < Date.parse(offer.expiresAt) &&
      !reasonOf(page, offer.id) &&
      !tradeOf(page, offer) &&
      !heldBackBy(page, offer),
  );

/** Equal for an offer and its successors, as far as their terms tell: a read may have missed several replacements. */
export const slotOf = ({ instrument, side, currency, asOf, groupId, quantity, description }: Offer) =>
  JSON.stringify([instrument, side, currency, ...(asOf ? [] : [groupId, quantity, description])]);

/** The chosen offer, or what has taken its place. Until a person chooses, a link to a quote offers that quote. */
export function chosenOffer(facts: Facts, now: number): Offer | undefined {
  const page = pageOf(facts);
  const { chosen } = facts.input;
  const open = openOffers(page, now);
  const own = open.find(({ id }) => id === page.quoteId);
  if (!chosen) return refusalIn(page) ? undefined : own;
  if (tradeOf(page, chosen)) return undefined;
  const successors = open.filter((offer) => offer.id > chosen.id && slotOf(offer) === slotOf(chosen));
  const isOnly = page.offers.filter(isLive).length === 1 && own?.side === chosen.side && own.id > chosen.id;
  return (
    open.find(({ id }) => id === chosen.id) ?? (successors.length === 1 ? successors[0] : isOnly ? own : undefined)
  );
}

/** The reasons that say only that the offer had ended. */
const ENDED: Reason[] = ["expired", "cancelled", "replaced", "declined", "group_taken"];

/** The latest accept that was refused while its offer still stood. */
export const refusalIn = ({ rejections }: Page) => rejections.find(({ reason }) => !ENDED.includes(reason));

/** For this long after a trade, the page asks before another like it. */
export const RECENT_MS = 600_000;

export const recentTradeLike = ({ trades }: Page, { instrument, side }: Offer, now: number): PageTrade | undefined =>
  trades.find(
    (trade) =>
      trade.instrument === instrument &&
      trade.side === side &&
      trade.status !== "cancelled" &&
      now - Date.parse(trade.bookedAt) < RECENT_MS,
  );

/** The offer that a tap accepted. */
export const tappedOffer = (page: Page, tap: Tap) =>
  tap.kind === "accept" ? (offerIn(page, tap.quoteIds[0]) ?? tap.offer) : undefined;

/** Whether the tap may yet do something, or may have done something that the page has not seen. */
export function isInDoubt(facts: Facts): boolean {
  const { tap, answer } = facts;
  if (!tap) return false;
  const page = pageOf(facts);
  const isOver = (id: string) =>
    reasonOf(page, id) ?? tradeOf(page, offerIn(page, id) ?? tappedOffer(page, tap) ?? { id, groupId: null });
  if (tap.kind === "accept") return !isOver(tap.quoteIds[0]);
  const isMoot = (offer: Offer | undefined) => (offer ? offer.status !== "open" : answer === "arrived");
  return !tap.quoteIds.every((id) => isOver(id) || isMoot(offerIn(page, id)));
}
