import Big from "big.js";
import { type Decimal, format } from "../../platform/decimal.ts";
import { assertDefined } from "../../platform/errors.ts";
import { array, type Sql, sql, table } from "../../platform/postgres/sql.ts";
import { allRows, NOW, reading } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import type { Checks } from "./check.ts";
import type { Counterparty, StoredCounterparty } from "./counterparties.ts";
import type { Instrument } from "./instruments.ts";
import { findReservations, type Limit, type Reservations, type Reserving } from "./reservations.ts";

/** What a deal adds to a counterparty's exposure and to the desk's position. */
export interface Delta {
  counterpartyId: string;
  currency: string;
  instrument: string;
  exposure: Big;
  position: Big;
}

type CreditRow = Omit<StoredCounterparty, "version" | "name">;
type PositionRow = Pick<Instrument, "symbol" | "positionLimit" | "position">;
type Deal = Pick<Terms, "counterpartyId" | "instrument">;

interface Balance {
  used: Big;
  limit: Big | null;
}

const exposureTable = table<Pick<Counterparty, "id" | "exposure">>("moved", {
  id: ["text", ({ id }) => id],
  exposure: ["document", ({ exposure }) => JSON.stringify(exposure)],
});

const positionTable = table<{ symbol: string; position: Big }>("moved", {
  symbol: ["text", ({ symbol }) => symbol],
  position: ["numeric", ({ position }) => format(position)],
});

const dealTable = table<Deal>("deal", {
  counterparty_id: ["text", (deal) => deal.counterpartyId],
  instrument: ["text", (deal) => deal.instrument],
});

export const lockCounterparties = (ids: string[]) =>
  allRows<CreditRow>(sql`
    select id, suspended, credit_limits as "creditLimits", exposure from counterparties
    where id = any(${array("text", [...new Set(ids)])}) order by id for no key update`);

/** Waits only a moment for each, and gives the ids of those that it could not lock. */
export const tryLockCounterparties = (ids: string[]) =>
  reading(
    sql`select id from try_lock_counterparties(${array("text", ids)}) id`,
    (rows: { id: string }[]) => new Set(rows.map(({ id }) => id)),
  );

/** Lock these after the counterparties. `symbols` is SQL for an array. */
export const lockInstruments = (symbols: Sql) =>
  allRows<PositionRow>(sql`
    select symbol, position_limit as "positionLimit", position from instruments
    where symbol = any(${symbols}) order by symbol for no key update`);

/** Credit lines and positions, locked for one transaction, with the running totals of what it has booked. */
export class Ledger {
  readonly #counterparties: Map<string, CreditRow & { lines: Map<string, Balance> }>;
  readonly #positions: Map<string, Balance>;
  readonly #movedCounterparties = new Set<string>();
  readonly #movedInstruments = new Set<string>();

  /** It also gives the time, as of when the locks were held. */
  static async lockFor(tx: Transaction, ...deals: Deal[]) {
    const [counterparties, instruments, reservations, now] = await tx.pipeline(
      lockCounterparties(deals.map((deal) => deal.counterpartyId)),
      lockInstruments(
        array(
          "text",
          deals.map((deal) => deal.instrument),
        ),
      ),
      findReservations(sql`select * from ${dealTable(deals)}`),
      NOW,
    );
    return { ledger: new Ledger(counterparties, instruments, reservations), now };
  }

  constructor(
    counterparties: CreditRow[],
    instruments: PositionRow[],
    readonly reservations: Reservations,
  ) {
    this.#counterparties = new Map(counterparties.map((row) => [row.id, { ...row, lines: new Map() }]));
    this.#positions = new Map(instruments.map((row) => [row.symbol, balance(row.position, row.positionLimit)]));
  }

  /** False for an instrument that did not exist when the locks were taken. */
  holds(symbol: string): boolean {
    return this.#positions.has(symbol);
  }

  /** What the pre-trade check needs to know of a deal. If it is the trade of a quote, give that too. */
  checksFor(delta: Delta, quote?: Reserving): Omit<Checks, "halted"> {
    const { suspended } = this.#counterparty(delta.counterpartyId);
    if (quote?.reserve) return { suspended };
    const [credit, position] = [this.#credit(delta), this.#position(delta.instrument)];
    const checks = {
      suspended,
      credit: { used: credit.used, limit: credit.limit, change: delta.exposure },
      position: { used: position.used, limit: position.limit, change: delta.position },
    };
    const { reservations } = this;
    if (reservations.isEmpty) return checks;

    const place = { ...delta, side: delta.position.gt(0) ? "sell" : "buy" } as const;
    // Its trade would end the other quotes of its group.
    const held = (limit: Limit) =>
      reservations.total(limit, place).minus(quote ? reservations.heldBy(quote, limit, place) : 0);
    checks.credit.used = credit.used.plus(held("credit"));
    checks.position.used = position.used.plus(towards(place, held("position")));
    return checks;
  }

  /** What the pre-trade check needs to know of a reserving quote, which may take the place of another. */
  checksForReserving(quote: Reserving, replaced?: Reserving): Pick<Checks, "credit" | "position"> {
    const { reservations } = this;
    const credit = this.#credit(quote);
    // A new instrument has no row yet.
    const position = this.#positions.get(quote.instrument);
    return {
      credit: {
        used: credit.used.plus(reservations.total("credit", quote)),
        change: reservations.riseWith(quote, "credit", replaced),
        limit: credit.limit,
      },
      position: position && {
        used: position.used.plus(towards(quote, reservations.total("position", quote))),
        change: towards(quote, reservations.riseWith(quote, "position", replaced)),
        limit: position.limit,
      },
    };
  }

  /** It does not check the limits: a cancel must go through whatever it does to the position. */
  post(delta: Delta): void {
    const credit = this.#credit(delta);
    const position = this.#position(delta.instrument);
    credit.used = credit.used.plus(delta.exposure);
    position.used = position.used.plus(delta.position);
    this.#movedCounterparties.add(delta.counterpartyId);
    this.#movedInstruments.add(delta.instrument);
  }

  /** The writes that store all that was posted. */
  writes(): Sql[] {
    if (this.#movedCounterparties.size === 0) return [];
    const exposures = [...this.#movedCounterparties].map((id) => ({ id, exposure: this.#exposure(id) }));
    const positions = [...this.#movedInstruments].map((symbol) => ({ symbol, position: this.#position(symbol).used }));
    return [
      sql`update counterparties set exposure = moved.exposure::jsonb
        from ${exposureTable(exposures)} where counterparties.id = moved.id`,
      sql`update instruments set position = moved.position
        from ${positionTable(positions)} where instruments.symbol = moved.symbol`,
    ];
  }

  #counterparty(id: string) {
    return assertDefined(this.#counterparties.get(id), "counterparty");
  }

  #position(symbol: string): Balance {
    return assertDefined(this.#positions.get(symbol), "instrument");
  }

  #credit({ counterpartyId, currency }: Pick<Delta, "counterpartyId" | "currency">): Balance {
    const { lines, exposure, creditLimits } = this.#counterparty(counterpartyId);
    // Where there are limits, a currency that is not listed has no credit.
    const line =
      lines.get(currency) ?? balance(exposure[currency] ?? "0", creditLimits && (creditLimits[currency] ?? "0"));
    lines.set(currency, line);
    return line;
  }

  #exposure(counterpartyId: string): Record<string, Decimal> {
    const { lines, exposure } = this.#counterparty(counterpartyId);
    // A currency that was only checked, and never used, is not listed.
    const used = [...lines].filter(([currency, line]) => currency in exposure || !line.used.eq(0));
    return { ...exposure, ...Object.fromEntries(used.map(([currency, line]) => [currency, format(line.used)])) };
  }
}

const balance = (used: Decimal, limit: Decimal | null): Balance => ({
  used: Big(used),
  limit: limit === null ? null : Big(limit),
});

/** A quantity as a change of the desk's position, which a counterparty's sale raises. */
const towards = ({ side }: Pick<Terms, "side">, quantity: Big) => (side === "sell" ? quantity : quantity.neg());
