import { byId } from "../../platform/collections.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, invalid, orRefusal, Refusal } from "../../platform/refusal.ts";
import { withChanges } from "../../platform/schema/fields.ts";
import type { Instant } from "../../platform/time.ts";
import { refuseIfBlocked } from "../limits/check.ts";
import { findCrossed } from "./crossed.ts";
import { groupsOf, lockGroups } from "./groups.ts";
import type { Step } from "./issuer.ts";
import { Issuer, type Wanted } from "./issuer.ts";
import { asQuote, isLive, type Quote, type Replacement } from "./quote.ts";
import { type LockedQuote, lockWithSiblings } from "./store.ts";
import { type Arrival, CANCELLED, liveIds, tooLate, Withdrawing } from "./withdraw.ts";

// A replace is a cancel, and then an issue if it can be. Whatever stops the new quote, the old price does not stand.

export interface Replace {
  id: string;
  /** The new quote keeps every term that these leave out, and stays in the old one's group. Or why they are unreadable. */
  changes: Replacement | Refusal;
}

/** One that is not valid is refused as a whole call, and so changes nothing. */
export async function replaceQuote(tx: Transaction, replace: Replace, arrival: Arrival): Promise<Quote | Refusal> {
  const result = assertDefined((await replaceQuotes(tx, [replace], arrival))[0]);
  if (!(result instanceof Refusal) || result.isConflict) return result;
  throw new Refusal(result.code, result.message, { ...result.extra, quote: undefined });
}

/** Gives for each its new quote, or why it has none. */
export async function replaceQuotes(
  tx: Transaction,
  replaces: Replace[],
  arrival: Arrival,
): Promise<(Quote | Refusal)[]> {
  const ids = replaces.map(({ id }) => id);
  const [, locked] = await tx.pipeline(lockGroups(groupsOf(ids)), lockWithSiblings(ids));
  const firstAccepts = await arrival.firstAccepts(tx, liveIds(locked));
  const quotes = byId(locked);
  const items = replaces.map(({ id, changes }) => {
    const old = quotes.get(id);
    if (!old) return undefined;
    return { old, wanted: wantedAfter(old, changes) };
  });
  const crossed = findCrossed(
    items.flatMap((item) => (item && isLive(item.old) && !(item.wanted instanceof Refusal) ? item.wanted : [])),
  );
  // A replace that will issue nothing reserves nothing, and so waits for no counterparty's row.
  const steps = items.flatMap((item): Step[] => {
    if (!item || item.wanted instanceof Refusal) return [];
    const reserve = item.wanted.reserve && isLive(item.old) && !arrival.lateSince;
    return [{ wanted: [{ ...item.wanted, reserve }], ending: [item.old] }];
  });
  const issuer = await Issuer.open(tx, steps, locked, { skipStuck: true });
  const withdrawing = new Withdrawing(issuer.massCancels, firstAccepts, issuer.now);

  function successorOf(old: LockedQuote, wanted: Wanted | Refusal): Quote {
    if (wanted instanceof Refusal) throw wanted;
    for (const path of ["counterpartyId", "requestId"] as const) {
      if (wanted[path] !== old[path]) throw invalid({ path, message: `must stay ${old[path]}` });
    }
    refuseIfBlocked({ halted: issuer.isHalted(wanted) }, wanted, {});
    if (!isLive(old)) throw tooLate(old);
    const asOf = arrival.lateSince ?? issuer.now;
    refuseIfExpired(wanted, asOf);
    const successor = issuer.draft(wanted, asOf);
    // By the time that a worker carries a replace out for its edge, the new price may be stale.
    if (arrival.lateSince) throw new Refusal("wrong_state", "It was carried out late, so it only cancelled the quote.");
    if (crossed.has(wanted)) throw crossed.get(wanted);
    issuer.check([successor], [old]);
    return successor;
  }

  function replace({ old, wanted }: NonNullable<(typeof items)[number]>): Quote {
    withdrawing.expireIfLapsed(old);
    const successor = orRefusal(() => successorOf(old, wanted));
    const isRefused = successor instanceof Refusal;
    withdrawing.withdraw(old, arrival, isRefused ? CANCELLED : { status: "replaced", successor });
    if (!isLive(old)) issuer.release(old);
    if (isRefused) throw isLive(old) && successor.isConflict ? tooLate(old) : successor.with({ quote: asQuote(old) });
    if (old.replacedBy !== successor.id) throw tooLate(old);
    issuer.add(successor, arrival.actor);
    return successor;
  }

  const results = items.map((item) => orRefusal(() => replace(found(item, "quote"))));
  tx.write(...issuer.writes(), ...withdrawing.writes(issuer.events));
  return results;
}

function wantedAfter(old: Quote, changes: Replace["changes"]): Wanted | Refusal {
  if (changes instanceof Refusal) return changes;
  if (!old.asOf) return withChanges<Wanted>({ ...old, ttlSeconds: null }, changes);
  return new Refusal("wrong_state", "This quote is a side of a price, which only POST /v1/prices can move.");
}

function refuseIfExpired({ expiresAt, ttlSeconds }: Wanted, now: Instant): void {
  if (ttlSeconds !== null || expiresAt === null || expiresAt > now) return;
  throw new Refusal("expired", `expiresAt is in the past (it is now ${now}).`);
}
