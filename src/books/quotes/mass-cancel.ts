import { MAX as LAST_ID } from "uuid";
import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import type { Statement } from "../../platform/postgres/statement.ts";
import { firstRow, type Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { refuseUnknownSymbol } from "../limits/symbols.ts";
import { SHUT_GATE } from "./gate.ts";
import { isLive } from "./quote.ts";
import type { Scope } from "./scope.ts";
import type { LockedQuote } from "./store.ts";
import { findCoveredQuote, lockCoveredQuotes, lockQuotes } from "./store.ts";
import { type FirstAccepts, withdrawLocked } from "./withdraw.ts";
import type { Closure } from "./withdrawn.ts";

// A mass cancel first commits its stamp and scope, and from then on no later accept of a covered quote trades. Then it
// ends those quotes in small transactions, which hold nobody else up.

/** Quotes are ended this many to a transaction. */
const CHUNK = 500;
/** One that has not moved on for this long has lost the edge that was finishing it. */
const ABANDONED_SECONDS = 2;

export interface Tally {
  cancelled: number;
  /** Quotes that an undecided accept had reached first. */
  acceptedFirst: number;
}

/** Gives its serial. */
export async function beginMassCancel(tx: Transaction, scope: Scope, { stamp, actor }: Closure): Promise<number> {
  const { counterpartyId, instrument } = scope;
  // A slip of the finger must not be told that all is done while the quotes stay live.
  if (counterpartyId && (await tx.run(findCounterparties([counterpartyId]))).length === 0) {
    throw invalid({ path: "counterpartyId", message: "names no counterparty" });
  }
  if (instrument) await refuseUnknownSymbol(tx, instrument);
  const [, row] = await tx.pipeline(
    SHUT_GATE,
    firstRow<{ serial: number }>(sql`
      insert into mass_cancels (stamp, counterparty_id, instrument, actor)
      values (${stamp}, ${counterpartyId}, ${instrument}, ${actor}) returning serial`),
  );
  return assertDefined(row).serial;
}

/** Runs work in a transaction of its own. */
export type InTransaction = <T>(work: (tx: Transaction) => Promise<T>) => Promise<T>;

/** Ends the quotes that a mass cancel covers. Any number of callers may run it at once, and they share the work. */
export async function finishMassCancel(
  inTransaction: InTransaction,
  serial: number,
  firstAccepts: FirstAccepts,
): Promise<Tally> {
  while (true) {
    const { finished, cancelled, acceptedFirst } = await inTransaction((tx) => endSome(tx, serial, firstAccepts));
    if (finished) return { cancelled, acceptedFirst };
  }
}

type Progress = Scope & Closure & Tally & { reached: string | null; finished: boolean };

const PROGRESS = sql`
  counterparty_id as "counterpartyId", instrument, stamp::float8, actor, reached, finished, cancelled,
  accepted_first as "acceptedFirst"`;

async function endSome(tx: Transaction, serial: number, firstAccepts: FirstAccepts): Promise<Progress> {
  const [row] = await tx.query<Progress>(
    sql`select ${PROGRESS} from mass_cancels where serial = ${serial} for no key update`,
  );
  const progress = assertDefined(row, "mass cancel");
  if (progress.finished) return progress;

  const { counterpartyId, instrument, reached, stamp } = progress;
  const chunk = { counterpartyId, instrument, limit: CHUNK };
  const end = (lock: Statement<LockedQuote[]>) => withdrawLocked(tx, lock, progress, firstAccepts);
  // Skip locked rows first, and come back to them. Then wait for them one at a time, holding no other quote.
  let quotes = await end(lockCoveredQuotes({ ...chunk, after: reached ?? undefined }, serial));
  const furthest = quotes.at(-1)?.id ?? LAST_ID;
  if (quotes.length === 0) quotes = await end(lockCoveredQuotes(chunk, serial, stamp));
  const locked = quotes.length === 0 && (await tx.run(findCoveredQuote(chunk, serial, stamp)));
  if (locked) quotes = await end(lockQuotes([locked.id]));

  const finished = quotes.length === 0 && !locked;
  // A late accept or a replace may have ended some of its quotes before it came to them, so they are counted last.
  const cancelled = finished ? sql`(select count(*) from quotes where mass_cancel = ${serial})` : 0;
  const [after] = await tx.commit(
    firstRow<Progress>(sql`
      update mass_cancels set reached = ${furthest}, finished = ${finished}, cancelled = cancelled + ${cancelled},
        accepted_first = accepted_first + ${quotes.filter(isLive).length}, moved_at = clock_timestamp()
      where serial = ${serial} returning ${PROGRESS}`),
  );
  return assertDefined(after);
}

export async function abandonedMassCancels(db: Queryable): Promise<number[]> {
  const rows = await db.query<{ serial: number }>(sql`
    select serial from mass_cancels
    where not finished and moved_at < clock_timestamp() - make_interval(secs => ${ABANDONED_SECONDS}) order by serial`);
  return rows.map(({ serial }) => serial);
}
