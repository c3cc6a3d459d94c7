import type { LinkHolder, QuoteLinkHolder } from "../../access/caller.ts";
import { isLegacy, linkSecret, revocationIdOf } from "../../access/link-secret.ts";
import type { Inbox } from "../../arrival/inbox/inbox.ts";
import type { Attempt } from "../../arrival/inbox/record.ts";
import { findSaved } from "../../arrival/inbox/saved.ts";
import { isLive, type Quote } from "../../books/quotes/quote.ts";
import { tokenOf } from "../../books/quotes/token.ts";
import { byId } from "../../platform/collections.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, Refusal } from "../../platform/refusal.ts";
import type { Signer } from "../../platform/signer.ts";
import { type Offer, OfferSchema, type Page } from "./schema.ts";
import * as find from "./statements.ts";

type Arrived = Pick<Attempt, "stamp" | "quantity">;

/**
 * All that a link's page shows. The order of the reads is the point: an accept moves from the inbox to an outcome, and
 * arrives before any tick that it beat. So no page has a new price without the accept of the old one, decided or not.
 * If either store is out of reach, it throws.
 */
export async function readPage(
  tx: Transaction,
  inbox: Inbox,
  signer: Signer,
  link: LinkHolder,
  { tapped = [], trade: named }: { tapped?: string[]; trade?: string },
): Promise<Page> {
  const { quotes, quoteId, incomplete, account } = await readQuotes(tx, link, tapped);
  const [ids, live] = [quotes.map(({ id }) => id), quotes.filter(isLive)];

  const arrived = new Map<string, Arrived>();
  function note(id: string, [first]: Arrived[]): void {
    if (first && first.stamp < (arrived.get(id)?.stamp ?? Infinity)) arrived.set(id, first);
  }
  const liveIds = live.map(({ id }) => id);
  const recorded = await inbox.read(liveIds, (id) => note(id, [{ stamp: 0, quantity: null }]));
  for (const accept of recorded) note(accept.quoteId, accept.attempts);

  const standing = link.role === "standing_link";
  const [saved, rejections, trades, balances = []] = await tx.commit(
    findSaved(liveIds),
    find.findRejections(link, ids),
    find.findTrades(link, ids, named ?? null),
    ...(standing ? [find.findBalances(link)] : []),
  );
  for (const [id, attempts] of saved) note(id, attempts);

  const decided = new Set([...rejections.map(({ id }) => id), ...trades.map((trade) => trade.quoteId)]);
  const pending = live
    .flatMap(({ id, quantity }) => {
      const accept = decided.has(id) ? undefined : arrived.get(id);
      return accept
        ? { quoteId: id, stamp: accept.stamp, quantity: accept.quantity === undefined ? quantity : accept.quantity }
        : [];
    })
    .sort((a, b) => a.stamp - b.stamp)
    .map(({ stamp, ...accept }) => accept);

  const offers = quotes.flatMap((quote): Offer | [] => {
    if (!isLive(quote)) return offerOf(quote);
    const offer = { ...offerOf(quote), token: tokenOf(signer, quote) };
    if (!isLegacy(link) || quote.id === quoteId) return offer;
    if (!isShutOff(quotes[0])) return { ...offer, secret: linkSecret(signer, quote.id, quote.counterpartyId) };
    return arrived.has(quote.id) || decided.has(quote.id) ? offerOf(quote) : [];
  });
  return {
    counterpartyId: link.counterpartyId,
    account,
    standing,
    quoteId,
    offers,
    incomplete,
    pending,
    rejections: rejections.map(({ reason, decidedAt, ...quote }) => ({ offer: offerOf(quote), reason, decidedAt })),
    trades,
    listedFrom: trades[find.LATEST_TRADES - 1]?.id ?? null,
    moreUnconfirmed: trades.filter(({ agreement }) => agreement === "unconfirmed").length >= find.LATEST_TRADES,
    balances,
  };
}

async function readQuotes(tx: Transaction, link: LinkHolder, tapped: string[]) {
  if (link.role === "link") await refuseIfRevoked(tx, link);
  const [account, current, named = []] = await tx.pipeline(
    find.findAccount(link),
    link.role === "link" ? find.findFollowed(link) : find.findLive(link),
    ...(tapped.length > 0 ? [find.findNamed(link, tapped)] : []),
  );
  // An instrument is shown whole or not at all, since an accept of any of its quotes holds back the rest.
  const cutOff = link.role === "standing_link" ? current[find.MAX_OFFERS]?.instrument : undefined;
  const shown = current.filter(({ instrument }) => instrument !== cutOff);
  const known = byId(shown);
  return {
    account,
    quotes: [...shown, ...named.filter(({ id }) => !known.has(id))],
    quoteId: link.role === "link" ? found(current[0], "quote").id : null,
    incomplete: cutOff !== undefined,
  };
}

const OFFER_FIELDS = Object.keys(OfferSchema.shape) as (keyof Quote)[];

const offerOf = (quote: Quote) => Object.fromEntries(OFFER_FIELDS.map((name) => [name, quote[name]])) as Offer;

/** Cancelling its quote is how the desk was told to shut off a legacy link. */
export const isShutOff = (own: Quote | undefined) => own?.status === "cancelled";

/** Before its edge has heard of its revocation, a legacy link could otherwise get the secret of a sibling issued since. */
export async function refuseIfRevoked(db: Queryable, link: QuoteLinkHolder): Promise<void> {
  if (!isLegacy(link)) return;
  const id = revocationIdOf(link.credentialId, link.quoteId);
  const revoked = await db.query(sql`select from revocations where credential_id = ${id}`);
  if (revoked.length > 0) throw new Refusal("unauthorized", "This link was revoked.");
}
