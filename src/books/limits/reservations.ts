import Big from "big.js";
import { groupBy } from "../../platform/collections.ts";
import { type Decimal, notionalOf } from "../../platform/decimal.ts";
import { array, raw, type Sql, sql } from "../../platform/postgres/sql.ts";
import { allRows } from "../../platform/postgres/statement.ts";
import type { Terms } from "../../platform/schema/shapes.ts";

// A live quote with `reserve` holds its notional against its counterparty's credit, and its quantity against the desk's
// position. A group holds only its largest member against each limit, since at most one trades. Long and short do not
// offset each other, since either may trade alone.
//
// What is held is the sum over those quotes, so it is free the moment that one ends, and ending one waits for no
// counterparty's row. To spare most checks that sum, each counterparty and instrument stores an upper bound on it:
// whatever reserves more raises the bound. Only a deal that does not fit under the bound has the sum taken.

/** What a reservation needs to know of a quote. */
export interface Reserving extends Terms {
  id: string;
  groupId: string | null;
  reserve: boolean;
}

/** SQL for a column of a quote that holds a reservation, and otherwise null, just as its index has it. */
const whileHeld = (column: string) => raw(`case when reserve and ended_at is null then quotes.${column} end`);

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

/** A line of credit in one currency, or one direction of a position. */
export interface Line {
  limit: Limit;
  /** The counterparty's id, or the instrument. */
  key: string;
  /** The currency, or the counterparty's side. */
  part: string;
}

const nameOf = ({ limit, key, part }: Line) => `${limit} ${part} ${key}`;

const creditLine = (deal: Pick<Terms, "counterpartyId" | "currency">): Line => ({
  limit: "credit",
  key: deal.counterpartyId,
  part: deal.currency,
});

const positionLine = (deal: Pick<Terms, "instrument" | "side">): Line => ({
  limit: "position",
  key: deal.instrument,
  part: deal.side,
});

const linesOf = (quote: Terms) => [creditLine(quote), positionLine(quote)];

const ZERO = Big(0);

function sizeOn(line: Line, quote: Terms): Big {
  if (!linesOf(quote).some((own) => nameOf(own) === nameOf(line))) return ZERO;
  return Big(line.limit === "credit" ? notionalOf(quote) : quote.quantity);
}

const largestOn = (line: Line, quotes: Terms[]) =>
  quotes.map((quote) => sizeOn(line, quote)).reduce((largest, size) => (size.gt(largest) ? size : largest), ZERO);

const holderOf = (quote: Pick<Reserving, "id" | "groupId">) => quote.groupId ?? quote.id;

/** Exactly what is held against these counterparties' credit and these instruments' positions. Lock them first. */
export const sumReservations = (counterpartyIds: string[], symbols: string[]) =>
  allRows<Line & { amount: Decimal }>(sql`
    select 'credit' as "limit", key, part, amount::text
    from (${creditHeld(sql`= any(${array("text", counterpartyIds)})`)}) credit
    union all select 'position', key, part, amount::text
    from (${positionHeld(sql`= any(${array("text", symbols)})`)}) position`);

export interface Move extends Line {
  amount: Big;
}

/** The reserving quotes that one transaction has locked or issued. */
export class Reservations {
  /** By group, or by quote where it has none. */
  readonly #holders: Map<string, Reserving[]>;

  /** `live` are locked. With any quote of a group, give all. */
  constructor(live: Reserving[] = []) {
    this.#holders = groupBy(
      live.filter(({ reserve }) => reserve),
      holderOf,
    );
  }

  /** How much is held by a quote, or by its group. */
  heldBy(quote: Pick<Reserving, "id" | "groupId">, line: Line): Big {
    return largestOn(line, this.#holders.get(holderOf(quote)) ?? []);
  }

  /** By how much each line would move, up or down, if these quotes were issued and those ended. */
  movesFor(issued: Reserving[], ended: Reserving[]): Move[] {
    const moves = new Map<string, Move>();
    for (const [holder, touched] of groupBy(
      [...issued, ...ended].filter(({ reserve }) => reserve),
      holderOf,
    )) {
      const [before, after] = [this.#holders.get(holder) ?? [], this.#membersAfter(holder, issued, ended)];
      for (const [name, line] of new Map(touched.flatMap(linesOf).map((line) => [nameOf(line), line]))) {
        const amount = largestOn(line, after).minus(largestOn(line, before));
        moves.set(name, { ...line, amount: amount.plus(moves.get(name)?.amount ?? ZERO) });
      }
    }
    return [...moves.values()].filter(({ amount }) => !amount.eq(0));
  }

  /** Takes note of that, and gives the moves. */
  apply(issued: Reserving[], ended: Reserving[]): Move[] {
    const moves = this.movesFor(issued, ended);
    for (const holder of new Set([...issued, ...ended].filter(({ reserve }) => reserve).map(holderOf))) {
      this.#holders.set(holder, this.#membersAfter(holder, issued, ended));
    }
    return moves;
  }

  #membersAfter(holder: string, issued: Reserving[], ended: Reserving[]): Reserving[] {
    const staying = this.#holders.get(holder)?.filter((member) => !ended.some(({ id }) => id === member.id)) ?? [];
    return [...staying, ...issued.filter((quote) => quote.reserve && holderOf(quote) === holder)];
  }
}
