import { assertDefined } from "../../platform/errors.ts";
import { empty, sql } from "../../platform/postgres/sql.ts";
import type { Statement } from "../../platform/postgres/statement.ts";
import { firstRow, NOW, type Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { refuseUnknownSymbol } from "../limits/symbols.ts";
import { SHUT_GATE } from "./gate.ts";
import { isLive } from "./quote.ts";
import type { Scope } from "./scope.ts";
import type { LockedQuote } from "./store.ts";
import { liveIn, lockFreeQuotes, lockQuotes } from "./store.ts";
import { type Arrival, type FirstAccepts, withdrawLocked } from "./withdraw.ts";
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

/** A mass cancel that has taken effect. */
export interface MassCancelProgress extends Tally {
  serial: number;
  /** Whether it has reached all its quotes. Until then, `cancelled` is not counted. */
  finished: boolean;
}

type Row = MassCancelProgress & Scope & Closure;

const COLUMNS = sql`
  serial, counterparty_id as "counterpartyId", instrument, stamp::float8, actor, finished, cancelled,
  accepted_first as "acceptedFirst"`;

/** The live quotes that it covers and has not closed. */
const unreached = (scope: Scope, stamp: number, serial?: number) =>
  sql`${liveIn(scope)} and coalesce(closed_stamp > ${stamp}, true) ${serial ? sql`and generation < ${serial}` : empty}`;

/** Stops trading in a scope, in one round trip. It also gives the time. */
export async function beginMassCancel(tx: Transaction, scope: Scope, { stamp, actor, receivedAt }: Arrival) {
  const { counterpartyId, instrument } = scope;
  const [counterparties, , , row, now] = await Promise.all([
    tx.run(findCounterparties(counterpartyId ? [counterpartyId] : [])),
    instrument && refuseUnknownSymbol(tx, instrument),
    tx.query(SHUT_GATE),
    tx.run(
      firstRow<Row>(sql`
      insert into mass_cancels (stamp, counterparty_id, instrument, actor, received_at, finished, accepted_first)
      select ${stamp}, ${counterpartyId}, ${instrument}, ${actor}, coalesce(${receivedAt}::timestamptz, clock_timestamp()),
        not exists (select from quotes where ${unreached(scope, stamp)}),
        count(*) filter (where ${liveIn(scope)}) from quotes where ended_at is null and closed_stamp <= ${stamp}
      returning ${COLUMNS}`),
    ),
    tx.run(NOW),
  ]);
  // A slip of the finger must not be told that all is done while the quotes stay live.
  if (counterpartyId && counterparties.length === 0) {
    throw invalid({ path: "counterpartyId", message: "names no counterparty" });
  }
  return { ...assertDefined(row), now };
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

async function endSome(tx: Transaction, serial: number, firstAccepts: FirstAccepts): Promise<MassCancelProgress> {
  const [row] = await tx.query<Row>(
    sql`select ${COLUMNS} from mass_cancels where serial = ${serial} for no key update`,
  );
  const massCancel = assertDefined(row, "mass cancel");
  if (massCancel.finished) return massCancel;

  const left = unreached(massCancel, massCancel.stamp, serial);
  const end = (lock: Statement<LockedQuote[]>) => withdrawLocked(tx, lock, massCancel, firstAccepts);
  // Skip locked rows first. Then wait for them one at a time, holding no other quote.
  let quotes = await end(lockFreeQuotes(left, CHUNK));
  const [locked] =
    quotes.length > 0 ? [] : await tx.query<{ id: string }>(sql`select id from quotes where ${left} limit 1`);
  if (locked) quotes = await end(lockQuotes([locked.id]));

  // A late accept or a replace may have ended some of its quotes before it came to them, so they are counted last.
  // So are those that another withdrawal has closed meanwhile, behind an earlier accept.
  const [after] = await tx.commit(
    firstRow<Row>(sql`
      with step as (select not exists (select from quotes where ${left}) as is_last)
      update mass_cancels set finished = is_last, moved_at = clock_timestamp(),
        cancelled = cancelled + case when is_last then (select count(*) from quotes where mass_cancel = ${serial}) else 0 end,
        accepted_first = greatest(accepted_first + ${quotes.filter(isLive).length}, case when is_last then (
          select count(*) from quotes where ${liveIn(massCancel)} and closed_stamp is not null and generation < ${serial}) end)
      from step where serial = ${serial} returning ${COLUMNS}`),
  );
  return assertDefined(after);
}

export async function abandonedMassCancels(db: Queryable): Promise<number[]> {
  const rows = await db.query<{ serial: number }>(sql`
    select serial from mass_cancels
    where not finished and moved_at < clock_timestamp() - make_interval(secs => ${ABANDONED_SECONDS}) order by serial`);
  return rows.map(({ serial }) => serial);
}
