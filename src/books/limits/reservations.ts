import Big from "big.js";
import { groupBy } from "../../platform/collections.ts";
import { type Decimal, notionalOf } from "../../platform/decimal.ts";
import { raw, type Sql, sql } from "../../platform/postgres/sql.ts";
import { reading } from "../../platform/postgres/statement.ts";
import type { Terms } from "../../platform/schema/shapes.ts";

// A live quote with `reserve` holds its notional against its counterparty's credit, and its quantity against the desk's
// position. What is held is never stored: it is summed from those quotes, so it is free the moment that one ends,
// and ending one waits for no counterparty's row. A group holds only its largest member against each limit, since at most one
// trades. Long and short do not offset each other, since either may trade alone.

/** What a reservation needs to know of a quote. */
export interface Reserving extends Terms {
  id: string;
  groupId: string | null;
  reserve: boolean;
}

/** SQL for a column of a quote that holds a reservation, and otherwise null, just as its index has it. */
const whileHeld = (column: string) => raw(`case when reserve and ended_at is null then quotes.${column} end`);

const ANY_IS_HELD = sql`exists (select from quotes where ${whileHeld("counterparty_id")} is not null)`;

/** SQL for rows of `key, part, amount`, where `key` is the value of a column of quotes that `matches` narrows. */
function held(column: string, part: string, amount: string, matches: Sql): Sql {
  const key = whileHeld(column);
  return sql`
    select key, part::text, trim_scale(sum(largest)) as amount from (
      select ${key} as key, ${raw(part)} as part, max(${raw(amount)}) as largest from quotes
      where ${key} ${matches} group by 1, 2, coalesce(group_id, quotes.id)
    ) holder group by 1, 2`;
}

/** By counterparty and currency. */
export const creditHeld = (matches: Sql) => held("counterparty_id", "currency", "abs(price) * quantity", matches);

/** By instrument and the counterparty's side. */
export const positionHeld = (matches: Sql) => held("instrument", "side", "quantity", matches);

export type Limit = "credit" | "position";

const nameOf = (limit: Limit, key: string, part: string) => `${limit} ${part} ${key}`;

/** A line of credit in one currency, and one direction of a position. */
type Place = Omit<Terms, "quantity" | "price">;

const placeOn = (limit: Limit, deal: Place) =>
  limit === "credit" ? nameOf(limit, deal.counterpartyId, deal.currency) : nameOf(limit, deal.instrument, deal.side);

const sizeOn = (limit: Limit, quote: Terms) => Big(limit === "credit" ? notionalOf(quote) : quote.quantity);

const holderOf = (quote: Pick<Reserving, "id" | "groupId">) => quote.groupId ?? quote.id;

const LIMITS = ["credit", "position"] as const;
const ZERO = Big(0);

/**
 * What is held against the limits that some deals will meet. `deals` is SQL for rows of `counterparty_id, instrument`.
 * Read it once those are locked. The sum takes longer the more is reserved, so it skips what has no limit.
 */
export const findReservations = (deals: Sql) =>
  reading(
    sql`with deal as (select * from (${deals}) deal where ${ANY_IS_HELD})
      select 'credit' as "limit", key, part, amount::text from (${creditHeld(sql`= any(array(
        select id from counterparties
        where id = any(array(select distinct counterparty_id from deal)) and credit_limits is not null))`)}) credit
      union all select 'position', key, part, amount::text from (${positionHeld(sql`= any(array(
        select symbol from instruments
        where symbol = any(array(select distinct instrument from deal)) and position_limit is not null))`)}) position`,
    (rows: { limit: Limit; key: string; part: string; amount: Decimal }[]) =>
      new Reservations(new Map(rows.map(({ limit, key, part, amount }) => [nameOf(limit, key, part), Big(amount)]))),
  );

/** The running totals of what is held, as one transaction issues and ends quotes. */
export class Reservations {
  /** By group, or by quote where it has none: the reserving quotes that this transaction has locked or issued. */
  readonly #holders = new Map<string, Reserving[]>();

  constructor(private readonly totals: Map<string, Big>) {}

  /** Tells it of live, locked quotes, which its totals already count. With any of a group, give all. */
  know(quotes: Reserving[]): void {
    for (const [holder, members] of groupBy(
      quotes.filter((quote) => quote.reserve),
      holderOf,
    )) {
      this.#holders.set(holder, members);
    }
  }

  get isEmpty(): boolean {
    return this.totals.size === 0;
  }

  total(limit: Limit, deal: Place): Big {
    return this.totals.get(placeOn(limit, deal)) ?? ZERO;
  }

  /** How much of that total is held by a quote, or by its group. */
  heldBy(quote: Pick<Reserving, "id" | "groupId">, limit: Limit, deal: Place): Big {
    const place = placeOn(limit, deal);
    const sizes = (this.#holders.get(holderOf(quote)) ?? [])
      .filter((member) => placeOn(limit, member) === place)
      .map((member) => sizeOn(limit, member));
    return sizes.reduce((largest, size) => (size.gt(largest) ? size : largest), ZERO);
  }

  /** How much more would be held with this quote, which may take the place of another. */
  riseWith(quote: Reserving, limit: Limit, replaced: Reserving = quote): Big {
    const rise = sizeOn(limit, quote).minus(this.heldBy(replaced, limit, quote));
    return rise.gt(0) ? rise : ZERO;
  }

  hold(quote: Reserving): void {
    this.#change(quote, (members) => [...members, quote]);
  }

  release(quote: Reserving): void {
    this.#change(quote, (members) => members.filter(({ id }) => id !== quote.id));
  }

  #change(quote: Reserving, change: (members: Reserving[]) => Reserving[]): void {
    if (!quote.reserve) return;
    const others = LIMITS.map(
      (limit) => [limit, this.total(limit, quote).minus(this.heldBy(quote, limit, quote))] as const,
    );
    this.#holders.set(holderOf(quote), change(this.#holders.get(holderOf(quote)) ?? []));
    for (const [limit, rest] of others)
      this.totals.set(placeOn(limit, quote), rest.plus(this.heldBy(quote, limit, quote)));
  }
}
