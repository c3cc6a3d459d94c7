import { array, sql, table } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { RefusalCode } from "../../platform/refusal.ts";
import { instant } from "../../platform/time.ts";

/** Of one counterparty's refused accepts, this many pairs of a quote and a code are kept: two full batches. */
export const REFUSED_ACCEPTS_KEPT = 2000;
/** A run of failures is over after this long without another. */
export const RUN_LAPSES = sql`interval '1 hour'`;

/** Times are in ms since the epoch. */
interface Occurrences {
  count: number;
  firstAt: number;
  lastAt: number;
}

/** What one process has seen of one counterparty, since it last wrote that. */
export interface Tally {
  id: string;
  seenAt?: number;
  refusals: Map<RefusalCode, Occurrences>;
  /** By the quote's id and the code, with a space between. */
  refusedAccepts: Map<string, Occurrences & { credentialId: string; detail: string }>;
  /** When an accept last got an outcome other than a rejection for a limit. */
  passedAt?: number;
  /** The accepts since then that were refused, or rejected for a limit. */
  failures?: Occurrences | undefined;
}

const timeOrNull = (ms: number | undefined) => (ms ? instant(ms) : null);

const counterpartyTable = table<Tally>("tally", {
  id: ["text", ({ id }) => id],
  seen_at: ["timestamptz", ({ seenAt }) => timeOrNull(seenAt)],
  refused_at: [
    "timestamptz",
    ({ refusals }) => timeOrNull(Math.max(0, ...[...refusals.values()].map((one) => one.lastAt))),
  ],
  passed_at: ["timestamptz", ({ passedAt }) => timeOrNull(passedAt)],
  failures: ["bigint", ({ failures }) => String(failures?.count ?? 0)],
  first_failed_at: ["timestamptz", ({ failures }) => timeOrNull(failures?.firstAt)],
  last_failed_at: ["timestamptz", ({ failures }) => timeOrNull(failures?.lastAt)],
});

type Refused = Occurrences & { id: string; code: string | undefined };

const refusalTable = table<Refused>("refusal", {
  id: ["text", ({ id }) => id],
  code: ["text", ({ code }) => code ?? null],
  count: ["bigint", ({ count }) => String(count)],
  last_at: ["timestamptz", ({ lastAt }) => instant(lastAt)],
});

/** Adds to what other processes have written. */
export function writeTallies(tx: Transaction, tallies: Tally[]): void {
  // These rows are locked first, and in one order, so two processes cannot deadlock on them or on the others below.
  tx.write(sql`
    insert into activity_counterparties as old
      (counterparty_id, last_seen_at, last_refused_at, passed_at, failures, first_failed_at, last_failed_at)
    select * from ${counterpartyTable(tallies)} order by id
    on conflict (counterparty_id) do update set last_seen_at = greatest(old.last_seen_at, excluded.last_seen_at),
      last_refused_at = greatest(old.last_refused_at, excluded.last_refused_at),
      passed_at = greatest(old.passed_at, excluded.passed_at),
      (failures, first_failed_at, last_failed_at) = (
        select coalesce(sum(count), 0), min(first_at), max(last_at)
        from (values (old.failures, old.first_failed_at, old.last_failed_at),
          (excluded.failures, excluded.first_failed_at, excluded.last_failed_at)) run (count, first_at, last_at)
        where first_at >= greatest(old.passed_at, excluded.passed_at, 'epoch') and last_at > now() - ${RUN_LAPSES}
      )`);
  writeRefusals(tx, tallies);
  writeRefusedAccepts(tx, tallies);
}

function writeRefusals(tx: Transaction, tallies: Tally[]): void {
  const rows = tallies.flatMap(({ id, refusals }) => [...refusals].map(([code, times]) => ({ id, code, ...times })));
  if (rows.length === 0) return;
  tx.write(sql`
    insert into activity_refusals as old (counterparty_id, code, count, last_at, hour)
    select *, date_trunc('hour', last_at, 'UTC') from ${refusalTable(rows)}
    on conflict (counterparty_id, code, hour) do update
    set count = old.count + excluded.count, last_at = greatest(old.last_at, excluded.last_at)`);
}

const refusedAcceptTable = table<Refused & { quoteId: string | undefined; credentialId: string; detail: string }>(
  "refused",
  {
    quote_id: ["uuid", ({ quoteId }) => quoteId ?? null],
    id: ["text", ({ id }) => id],
    code: ["text", ({ code }) => code ?? null],
    count: ["bigint", ({ count }) => String(count)],
    first_at: ["timestamptz", ({ firstAt }) => instant(firstAt)],
    last_at: ["timestamptz", ({ lastAt }) => instant(lastAt)],
    credential_id: ["text", ({ credentialId }) => credentialId],
    detail: ["text", ({ detail }) => detail],
  },
);

function writeRefusedAccepts(tx: Transaction, tallies: Tally[]): void {
  const rows = tallies.flatMap(({ id, refusedAccepts }) =>
    [...refusedAccepts].map(([name, refused]) => {
      const [quoteId, code] = name.split(" ");
      return { id, quoteId, code, ...refused };
    }),
  );
  if (rows.length === 0) return;
  tx.write(sql`
    insert into activity_refused_accepts as old
      (quote_id, counterparty_id, code, count, first_at, last_at, credential_id, detail)
    select * from ${refusedAcceptTable(rows)} where (select true from quotes where quotes.id = quote_id)
    on conflict (quote_id, counterparty_id, code) do update
    set count = old.count + excluded.count, first_at = least(old.first_at, excluded.first_at),
      last_at = greatest(old.last_at, excluded.last_at), credential_id = excluded.credential_id, detail = excluded.detail`);
  tx.write(sql`
    delete from activity_refused_accepts where ctid = any(array(
      select oldest.ctid from unnest(${array("text", [...new Set(rows.map(({ id }) => id))])}) sender, lateral (
        select ctid from activity_refused_accepts where counterparty_id = sender
        order by last_at desc offset ${REFUSED_ACCEPTS_KEPT}
      ) oldest
    ))`);
}
