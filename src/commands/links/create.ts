import type { Caller } from "../../access/caller.ts";
import { hashKey } from "../../access/keys.ts";
import { linkSecret } from "../../access/link-secret.ts";
import { findLinks, IS_LIVE_LINK, type Link, newLinkSecret } from "../../access/links.ts";
import { admitMaker } from "../../access/makers.ts";
import { startReach } from "../../access/reach.ts";
import { appendEvents, eventOf } from "../../books/events/append.ts";
import { findCounterparties } from "../../books/limits/counterparties.ts";
import type { Quote } from "../../books/quotes/quote.ts";
import { findQuotes, lockQuotes } from "../../books/quotes/store.ts";
import { assertDefined } from "../../platform/errors.ts";
import { idAt } from "../../platform/ids.ts";
import { advisoryLock, sql } from "../../platform/postgres/sql.ts";
import { firstRow, NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, invalid } from "../../platform/refusal.ts";
import type { Services } from "../command.ts";

type Request = Services & { caller: Caller };
type NewLink = Pick<Link, "counterpartyId" | "label" | "expiresAt">;

/** After the #, the secret stays out of server logs and Referer headers. */
const urlOf = (base: string, quoteId: string | null, secret: string) => `${base}/accept/${quoteId ?? ""}#${secret}`;

export const legacyUrlOf = ({ id, counterpartyId }: Quote, { signer, publicUrl }: Services) =>
  urlOf(publicUrl(), id, linkSecret(signer, id, counterpartyId));

/** A link as it is now. It has no URL if no present FIRMQUOTE_SECRET can decrypt its secret. */
export async function showLink(tx: Transaction, id: string, { cipher, publicUrl }: Services) {
  const [[link], stored] = await tx.pipeline(
    findLinks([id]),
    firstRow<{ secret: string }>(sql`select secret from links where id = ${id}`),
  );
  const secret = cipher.decrypt(assertDefined(stored, "link").secret, id);
  return { ...assertDefined(link), url: secret && urlOf(publicUrl(), assertDefined(link).quoteId, secret) };
}

export async function createStandingLink(tx: Transaction, wanted: NewLink, request: Request) {
  const [[counterparty], now] = await tx.pipeline(findCounterparties([wanted.counterpartyId]), NOW);
  if (!counterparty) {
    const message = "names no counterparty: create it first with PUT /v1/counterparties/{id}";
    throw invalid({ path: "counterpartyId", message });
  }
  if (wanted.expiresAt && wanted.expiresAt <= now) {
    throw invalid({ path: "expiresAt", message: `is in the past (it is now ${now})` });
  }
  await admitMaker(tx, request.caller);
  return insertLink(tx, { ...wanted, id: idAt(now), createdAt: now, quoteId: null }, request);
}

/** A key has one live link to a quote, however often it asks. */
export async function linkToQuote(tx: Transaction, quoteId: string, request: Request) {
  const [, [quote], createdAt] = await tx.pipeline(advisoryLock(`link ${quoteId}`), findQuotes([quoteId]), NOW);
  const { counterpartyId } = found(quote, "quote");
  await admitMaker(tx, request.caller);
  const [earlier] = await tx.query<{ id: string }>(sql`
    select id from links where quote_id = ${quoteId} and created_by = ${request.caller.credentialId} and ${IS_LIVE_LINK}
    order by id desc limit 1`);
  const shown = earlier && (await showLink(tx, earlier.id, request));
  if (shown?.url) return shown;

  const id = idAt(createdAt);
  // A replace takes along the links that it sees, so the latest quote must stay locked until this link is committed.
  for (let isLatest = false; !isLatest; ) {
    const last = found(await tx.run(startReach(id, quoteId)), "quote");
    const [locked] = await tx.run(lockQuotes([last.id]));
    isLatest = locked?.replacedBy === last.replacedBy;
  }
  return insertLink(tx, { id, counterpartyId, quoteId, label: null, createdAt, expiresAt: null }, request);
}

/** Call it last: from here to its commit, no other credential can be made or revoked. */
function insertLink(tx: Transaction, wanted: NewLink & Pick<Link, "id" | "quoteId" | "createdAt">, request: Request) {
  const { id, counterpartyId, quoteId, label, createdAt, expiresAt } = wanted;
  const [secret, createdBy] = [newLinkSecret(), request.caller.credentialId];
  const unused = { revokedAt: null, lastUsedAt: null };
  const link: Link = { id, counterpartyId, quoteId, label, createdBy, createdAt, expiresAt, ...unused };
  tx.write(
    sql`insert into links (id, hash, secret, counterparty_id, quote_id, label, created_by, created_at, expires_at)
      values (${id}, ${hashKey(secret)}, ${request.cipher.encrypt(secret, id)}, ${counterpartyId}, ${quoteId}, ${label},
        ${createdBy}, ${createdAt}, ${expiresAt})`,
    // A quote's own events show who was given a link to it.
    ...appendEvents(createdAt, [{ ...eventOf("link.created", link, createdBy), subjectId: quoteId ?? id }]),
  );
  return { ...link, url: urlOf(request.publicUrl(), quoteId, secret) };
}
