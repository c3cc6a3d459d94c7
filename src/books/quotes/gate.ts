import { assertDefined } from "../../platform/errors.ts";
import { advisoryLock, sql } from "../../platform/postgres/sql.ts";
import { reading } from "../../platform/postgres/statement.ts";
import type { Terms } from "../../platform/schema/shapes.ts";

// Whatever makes a quote, an order or a match passes a gate, which a mass cancel shuts for the moment of its first
// commit. So each of those is either committed before the mass cancel, and covered by it, or sees it.

const GATE = "gate";

/** It comes last in the lock order, so that whoever is inside waits for nothing. Follow it with RESTRICTIONS. */
export const PASS_GATE = advisoryLock(GATE, "shared");
export const SHUT_GATE = advisoryLock(GATE);

/** Whose deals in what. Null means all. */
export interface Scope {
  counterpartyId: string | null;
  instrument: string | null;
}

type Deal = Pick<Terms, "counterpartyId" | "instrument">;

export const inScope = ({ counterpartyId, instrument }: Scope, deal: Deal) =>
  (counterpartyId ?? deal.counterpartyId) === deal.counterpartyId &&
  (instrument ?? deal.instrument) === deal.instrument;

/** The point in the order of arrival from which a quote takes no accept, and who withdrew it there. */
export interface Closure {
  stamp: number;
  actor: string | null;
  /** Where it is a mass cancel under way. */
  serial?: number;
}

/** What a quote's row says of withdrawals. */
export interface Closable extends Deal {
  generation: number;
  closedStamp: number | null;
  closedBy: string | null;
}

interface Row {
  generation: number;
  halts: Scope[] | null;
  massCancels: (Scope & Required<Closure>)[] | null;
}

/** The halts in force, and the mass cancels that have yet to reach all their quotes. */
export class Restrictions {
  constructor(private readonly row: Row) {}

  /** For a quote that is issued now. */
  get generation(): number {
    return this.row.generation;
  }

  isHalted(deal: Deal): boolean {
    return this.row.halts?.some((halt) => inScope(halt, deal)) ?? false;
  }

  /** The earliest withdrawal that has been committed for a quote that is still live. */
  closureOf(quote: Closable): Closure | null {
    let earliest: Closure | null =
      quote.closedStamp === null ? null : { stamp: quote.closedStamp, actor: quote.closedBy };
    for (const massCancel of this.row.massCancels ?? []) {
      if (massCancel.serial > quote.generation && inScope(massCancel, quote))
        earliest = earlierOf(earliest, massCancel);
    }
    return earliest;
  }
}

export const earlierOf = (a: Closure | null, b: Closure): Closure => (a && a.stamp <= b.stamp ? a : b);

export const RESTRICTIONS = reading(
  sql`select (select coalesce(max(serial), 0) from mass_cancels) as generation,
    (select json_agg(halt) from (
      select counterparty_id as "counterpartyId", instrument
      from halts join mass_cancels on serial = mass_cancel where lifted_at is null) halt) as halts,
    (select json_agg(under_way) from (
      select serial, stamp, actor, counterparty_id as "counterpartyId", instrument
      from mass_cancels where not finished) under_way) as "massCancels"`,
  ([row]: Row[]) => new Restrictions(assertDefined(row)),
);
