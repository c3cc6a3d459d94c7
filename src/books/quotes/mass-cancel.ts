import { MAX as LAST_ID } from "uuid";
import { assertDefined } from "../../platform/errors.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { firstRow, type Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import { findCounterparties } from "../limits/counterparties.ts";
import { refuseUnknownSymbol } from "../limits/symbols.ts";
import { type Closure, type Scope, SHUT_GATE } from "./gate.ts";
import type { Quote } from "./quote.ts";
import { lockLiveQuotes, type Reach } from "./store.ts";
import { type FirstAccepts, withdrawLocked } from "./withdraw.ts";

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

/** Ends the quotes that a mass cancel covers. Any number of callers may run it at once, and they share the work. */
export async function finishMassCancel(postgres: Postgres, serial: number, firstAccepts: FirstAccepts): Promise<Tally> {
  while (true) {
    const { finished, cancelled, acceptedFirst } = await postgres.transaction((tx) =>
      endSome(tx, serial, firstAccepts),
    );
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
  const end = (page: PageQuery, reach: Reach) =>
    withdrawLocked(tx, lockLiveQuotes({ counterpartyId, instrument, ...page }, serial, reach), progress, firstAccepts);
  // It passes over locked quotes, and comes back to them. It waits for one only at the last, and holds no other then.
  let quotes = await end({ after: reached ?? undefined, limit: CHUNK }, { skipLocked: true });
  const furthest = quotes.at(-1)?.id ?? LAST_ID;
  if (quotes.length === 0) quotes = await end({ limit: CHUNK }, { skipLocked: true, openAt: stamp });
  if (quotes.length === 0) quotes = await end({ limit: 1 }, { openAt: stamp });

  const count = (status: Quote["status"]) => quotes.filter((quote) => quote.status === status).length;
  const [after] = await tx.commit(
    firstRow<Progress>(sql`
      with strays as (delete from mass_cancel_strays where mass_cancel = ${serial} returning true)
      update mass_cancels set reached = ${furthest}, finished = ${quotes.length === 0},
        cancelled = cancelled + ${count("cancelled")} + (select count(*) from strays),
        accepted_first = accepted_first + ${count("closing")},
        moved_at = clock_timestamp()
      where serial = ${serial} returning ${PROGRESS}`),
  );
  return assertDefined(after);
}

/** The write that has quotes counted, by these serials, which ended before their mass cancel came to them. */
export const countStrays = (serials: number[]) =>
  serials.length > 0 ? [sql`insert into mass_cancel_strays select unnest(${serials}::int[])`] : [];

export async function abandonedMassCancels(db: Queryable): Promise<number[]> {
  const rows = await db.query<{ serial: number }>(sql`
    select serial from mass_cancels
    where not finished and moved_at < clock_timestamp() - make_interval(secs => ${ABANDONED_SECONDS}) order by serial`);
  return rows.map(({ serial }) => serial);
}
