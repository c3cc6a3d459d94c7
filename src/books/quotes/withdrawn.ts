import { assertDefined } from "../../platform/errors.ts";
import { sql } from "../../platform/postgres/sql.ts";
import { reading } from "../../platform/postgres/statement.ts";
import { type Deal, inScope, type Scope } from "./scope.ts";

// A quote can be withdrawn and still be live: an earlier accept is undecided, or a mass cancel has yet to reach it.

/** The point in the order of arrival from which a quote takes no accept, and who withdrew it there. */
export interface Closure {
  stamp: number;
  actor: string | null;
}

/** What a quote's row says of withdrawals. */
export interface Closable extends Deal {
  generation: number;
  closedStamp: number | null;
  closedBy: string | null;
}

type MassCancel = Scope & Closure & { serial: number };

/** The mass cancels that have yet to reach all their quotes. */
export class MassCancels {
  constructor(
    /** The serial of the latest, finished or not. A quote that is issued now is covered only by later ones. */
    readonly generation: number,
    /** In the order of their stamps. */
    private readonly underWay: MassCancel[],
  ) {}

  /** The first to arrive of those that cover a live quote. */
  covering(quote: Closable): MassCancel | undefined {
    return this.underWay.find((massCancel) => massCancel.serial > quote.generation && inScope(massCancel, quote));
  }

  /** The earliest withdrawal of any kind that has been committed for a live quote. */
  closureOf(quote: Closable): Closure | null {
    const own = quote.closedStamp === null ? null : { stamp: quote.closedStamp, actor: quote.closedBy };
    const massCancel = this.covering(quote);
    return massCancel ? earlierOf(own, massCancel) : own;
  }
}

export const earlierOf = (a: Closure | null, b: Closure): Closure => (a && a.stamp <= b.stamp ? a : b);

export const MASS_CANCELS = reading(
  sql`select (select coalesce(max(serial), 0) from mass_cancels) as generation,
    (select coalesce(json_agg(under_way order by stamp), '[]') from (
      select serial, stamp, actor, counterparty_id as "counterpartyId", instrument
      from mass_cancels where not finished) under_way) as "underWay"`,
  ([row]: { generation: number; underWay: MassCancel[] }[]) => {
    const { generation, underWay } = assertDefined(row);
    return new MassCancels(generation, underWay);
  },
);
