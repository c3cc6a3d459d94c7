import { byId } from "../../platform/collections.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, invalid, orRefusal, Refusal } from "../../platform/refusal.ts";
import { withChanges } from "../../platform/schema/fields.ts";
import { refuseIf } from "../limits/check.ts";
import { groupsOf, lockGroups } from "./groups.ts";
import { Issuer, type Wanted } from "./issuer.ts";
import { asQuote, isLive, type Quote, type Replacement } from "./quote.ts";
import { type LockedQuote, lockWithSiblings } from "./store.ts";
import { type Arrival, CANCELLED, liveIds, tooLate, Withdrawing } from "./withdraw.ts";

/** The new quote keeps every term that `changes` leaves out, and stays in the old one's group. */
export interface Replace {
  id: string;
  changes: Replacement;
  arrival: Arrival;
}

/** Gives the new quote. */
export async function replaceQuote(tx: Transaction, replace: Replace): Promise<Quote> {
  const result = assertDefined((await replaceQuotes(tx, [replace]))[0]);
  if (!(result instanceof Refusal)) return result;
  // That the old quote has closed, expired or been cancelled stands, although the replace is refused.
  tx.savepoint();
  throw result;
}

/** Gives for each its new quote, or why it has none. One that is not valid leaves its old quote as it was. */
export async function replaceQuotes(tx: Transaction, replaces: Replace[]): Promise<(Quote | Refusal)[]> {
  if (!replaces[0]) return [];
  const ids = replaces.map(({ id }) => id);
  const [, locked] = await tx.pipeline(lockGroups(groupsOf(ids)), lockWithSiblings(ids));
  const firstAccepts = await replaces[0].arrival.firstAccepts(tx, liveIds(locked));
  const quotes = byId(locked);
  const items = replaces.map((replace) => {
    const old = quotes.get(replace.id);
    return old && { ...replace, old, wanted: successorOf(old, replace) };
  });
  const issuer = await Issuer.open(
    tx,
    items.flatMap((item) => item?.wanted ?? []),
    locked,
  );
  const withdrawing = new Withdrawing(issuer.restrictions, firstAccepts, issuer.now);

  function replace({ old, wanted, arrival }: { old: LockedQuote; wanted: Wanted; arrival: Arrival }): Quote {
    for (const path of ["counterpartyId", "requestId"] as const) {
      if (wanted[path] !== old[path]) throw invalid({ path, message: `must stay ${old[path]}` });
    }
    withdrawing.expireIfLapsed(old);
    if (issuer.restrictions.isHalted(wanted)) refuseIf("halted", wanted, { quote: asQuote(old) });
    if (!isLive(old)) throw tooLate(old);
    const successor = issuer.draft(wanted, arrival.lateSince ?? issuer.now);
    // By the time a late replace is carried out, its new price may be stale. So it only cancels, which no limit stops.
    if (!arrival.lateSince) issuer.check(successor, { replaced: old });
    withdrawing.withdraw(
      old,
      arrival,
      arrival.lateSince ? CANCELLED : { status: "replaced", replacedBy: successor.id },
    );
    if (old.replacedBy !== successor.id) throw tooLate(old);
    issuer.add(successor, arrival.actor, old);
    return successor;
  }

  const results = items.map((item) => orRefusal(() => replace(found(item, "quote"))));
  tx.write(...issuer.writes(), ...withdrawing.writes(issuer.events));
  return results;
}

function successorOf(old: Quote, { changes, arrival }: Replace): Wanted {
  const wanted = withChanges<Wanted>({ ...old, ttlSeconds: null }, changes);
  // A late replace issues nothing, so it must not wait for the counterparty's row.
  return arrival.lateSince ? { ...wanted, reserve: false } : wanted;
}
