import { byId } from "../../platform/collections.ts";
import { assertDefined } from "../../platform/errors.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, invalid, orRefusal, Refusal } from "../../platform/refusal.ts";
import { withChanges } from "../../platform/schema/fields.ts";
import { refuseIf } from "../limits/check.ts";
import { tryLockCounterparties } from "../limits/ledger.ts";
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

interface Item extends Replace {
  old: LockedQuote;
  wanted: Wanted;
}

/** Gives the new quote. */
export async function replaceQuote(tx: Transaction, replace: Replace): Promise<Quote> {
  const result = assertDefined((await replaceQuotes(tx, [replace]))[0]);
  if (!(result instanceof Refusal)) return result;
  // That the old quote has closed, expired or been cancelled stands, although the replace is refused.
  tx.savepoint();
  throw result;
}

/**
 * Gives for each its new quote, or why it has none. One that is not valid leaves its old quote as it was. With
 * `cancelBlocked`, those that would wait long for one counterparty's credit only cancel, so that the others' can go on.
 */
export async function replaceQuotes(
  tx: Transaction,
  replaces: Replace[],
  { cancelBlocked = false } = {},
): Promise<(Quote | Refusal)[]> {
  if (!replaces[0]) return [];
  const ids = replaces.map(({ id }) => id);
  const [, locked] = await tx.pipeline(lockGroups(groupsOf(ids)), lockWithSiblings(ids));
  const firstAccepts = await replaces[0].arrival.firstAccepts(tx, liveIds(locked));
  const quotes = byId(locked);
  const items = replaces.map((replace) => {
    const old = quotes.get(replace.id);
    return old && { ...replace, old, wanted: withChanges<Wanted>({ ...old, ttlSeconds: null }, replace.changes) };
  });
  const known = items.filter((item) => item !== undefined);
  const blocked = cancelBlocked ? await blockedAmong(tx, known) : new Set();
  const isBlocked = ({ old, wanted }: Item) => wanted.reserve && blocked.has(old.counterpartyId);
  // What issues nothing must not wait for its counterparty's row.
  const successors = known.map((item) => ({ ...item.wanted, reserve: needsCredit(item) && !isBlocked(item) }));
  const issuer = await Issuer.open(tx, successors, locked);
  const withdrawing = new Withdrawing(issuer.restrictions, firstAccepts, issuer.now);

  function replace(item: Item): Quote {
    const { old, wanted, arrival } = item;
    for (const path of ["counterpartyId", "requestId"] as const) {
      if (wanted[path] !== old[path]) throw invalid({ path, message: `must stay ${old[path]}` });
    }
    withdrawing.expireIfLapsed(old);
    if (issuer.restrictions.isHalted(wanted)) refuseIf("halted", wanted, { quote: asQuote(old) });
    if (!isLive(old)) throw tooLate(old);
    const successor = issuer.draft(wanted, arrival.lateSince ?? issuer.now);
    // By the time a late replace is carried out, its new price may be stale. So it only cancels, which no limit stops.
    if (arrival.lateSince || isBlocked(item)) {
      withdrawing.withdraw(old, arrival, CANCELLED);
      throw isBlocked(item) && old.status === "cancelled" ? creditIsLocked(old) : tooLate(old);
    }
    issuer.check(successor, { replaced: old });
    withdrawing.withdraw(old, arrival, { status: "replaced", replacedBy: successor.id });
    if (old.replacedBy !== successor.id) throw tooLate(old);
    issuer.add(successor, arrival.actor, old);
    return successor;
  }

  const results = items.map((item) => orRefusal(() => replace(found(item, "quote"))));
  tx.write(...issuer.writes(), ...withdrawing.writes(issuer.events));
  return results;
}

const needsCredit = ({ old, wanted, arrival }: Item) => wanted.reserve && isLive(old) && !arrival.lateSince;

/** The counterparties whose credit these need and cannot have. A batch of one counterparty holds up nobody, and waits. */
async function blockedAmong(tx: Transaction, items: Item[]): Promise<Set<string>> {
  const reserving = items.filter(needsCredit);
  const owners = new Set(items.map(({ old }) => old.counterpartyId));
  if (reserving.length === 0 || owners.size === 1) return new Set();
  return tx.run(tryLockCounterparties(reserving.map(({ old }) => old.counterpartyId)));
}

const creditIsLocked = (old: Quote) =>
  new Refusal("wrong_state", "The quote is cancelled and not replaced, because its counterparty's credit is locked.", {
    quote: asQuote(old),
  });
