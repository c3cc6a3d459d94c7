import { assertDefined } from "../../platform/errors.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { found, invalid, orRefusal, Refusal } from "../../platform/refusal.ts";
import { withChanges } from "../../platform/schema/fields.ts";
import { refuseIf } from "../limits/check.ts";
import { Issuer, issuedEvents } from "./issue.ts";
import type { NewQuote, Quote, Replacement } from "./quote.ts";
import { asQuote, isLive } from "./quote.ts";
import type { LockedQuote } from "./store.ts";
import { lockQuotes } from "./store.ts";
import type { Arrival } from "./withdraw.ts";
import { CANCELLED, liveIds, tooLate, Withdrawing } from "./withdraw.ts";

/** Gives the new quote. It keeps every term that `changes` leaves out. */
export async function replaceQuote(
  tx: Transaction,
  id: string,
  changes: Replacement,
  arrival: Arrival,
): Promise<Quote> {
  const result = assertDefined((await replaceQuotes(tx, [{ ...changes, id }], arrival))[0]);
  if (!(result instanceof Refusal)) return result;
  // That the old quote has closed, expired or been cancelled stands, although the replace is refused.
  tx.savepoint();
  throw result;
}

/** Gives for each its new quote, or why it has none. One that is not valid leaves its old quote as it was. */
export async function replaceQuotes(
  tx: Transaction,
  replacements: (Replacement & { id: string })[],
  arrival: Arrival,
): Promise<(Quote | Refusal)[]> {
  const locked = await tx.run(lockQuotes(replacements.map(({ id }) => id)));
  const quotes = new Map(locked.map((quote) => [quote.id, quote]));
  const firstAccepts = await arrival.firstAccepts(tx, liveIds(locked));
  const items = replacements.map(({ id, ...changes }) => {
    const old = quotes.get(id);
    return old && { old, request: withChanges<NewQuote>({ ...old, ttlSeconds: null }, changes) };
  });
  const issuer = await Issuer.open(
    tx,
    items.flatMap((item) => item?.request ?? []),
  );
  const withdrawing = new Withdrawing(issuer.restrictions, firstAccepts, issuer.now);

  function replace({ old, request }: { old: LockedQuote; request: NewQuote }): Quote {
    if (request.counterpartyId !== old.counterpartyId) {
      throw invalid({ path: "counterpartyId", message: `must stay ${old.counterpartyId}` });
    }
    withdrawing.expireIfLapsed(old);
    if (issuer.restrictions.isHalted(request)) refuseIf("halted", request, { quote: asQuote(old) });
    if (!isLive(old)) throw tooLate(old);
    const successor = issuer.draft(request, arrival.lateSince ?? issuer.now);
    issuer.check(successor);
    // By the time a late replace is carried out, its new price may be stale. So it only cancels.
    withdrawing.withdraw(
      old,
      arrival,
      arrival.lateSince ? CANCELLED : { status: "replaced", replacedBy: successor.id },
    );
    if (old.replacedBy !== successor.id) throw tooLate(old);
    return successor;
  }

  const results = items.map((item) => orRefusal(() => replace(found(item, "quote"))));
  const issued = results.flatMap((result) => (result instanceof Refusal ? [] : result));
  tx.write(...issuer.writes(issued), ...withdrawing.writes(issuedEvents(issued, arrival.actor)));
  return results;
}
