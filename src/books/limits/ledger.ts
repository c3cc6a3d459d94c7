import Big from "big.js";
import { type Decimal, format, notionalOf } from "../../platform/decimal.ts";
import { assertDefined } from "../../platform/errors.ts";
import { type Lockable, lockRows, type Rows } from "../../platform/postgres/lock.ts";
import { type Sql, sql, table } from "../../platform/postgres/sql.ts";
import { NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Terms } from "../../platform/schema/shapes.ts";
import type { Deal } from "../quotes/scope.ts";
import type { PreTradeFacts, Usage } from "./check.ts";
import type { FillRow } from "./fill-limit.ts";
import { type Limit, type Line, type Move, Reservations, type Reserving, sumReservations } from "./reservations.ts";

/** What a deal adds to a counterparty's exposure and to the desk's position. */
export interface Delta extends Deal {
  currency: string;
  exposure: Big;
  position: Big;
}

export function footprintOf(terms: Terms, notional = notionalOf(terms)): Delta {
  const { counterpartyId, currency, instrument, side, quantity } = terms;
  return { counterpartyId, currency, instrument, exposure: Big(notional), position: towards(side, Big(quantity)) };
}

type Amounts = Record<string, Decimal>;

interface CreditRow extends FillRow {
  suspended: boolean;
  creditLimits: Amounts | null;
  exposure: Amounts;
  reservedAtMost: Amounts;
}

interface PositionRow {
  symbol: string;
  positionLimit: Decimal | null;
  position: Decimal;
  reservedAtMost: Amounts;
}

export const COUNTERPARTIES: Lockable = { name: "counterparties", key: "id", keyType: "text", noun: "counterparty" };
export const INSTRUMENTS: Lockable = { name: "instruments", key: "symbol", keyType: "text", noun: "instrument" };

export const lockCounterparties = (ids: string[]) =>
  lockRows<CreditRow>(
    COUNTERPARTIES,
    ids,
    sql`id, suspended, credit_limits as "creditLimits", exposure, reserved_at_most as "reservedAtMost",
      fill_limit as "fillLimit", fill_window as "fillWindow"`,
  );

/** Lock these after the counterparties. */
export const lockInstruments = (symbols: Rows["keys"]) =>
  lockRows<PositionRow>(
    INSTRUMENTS,
    symbols,
    sql`symbol, position_limit as "positionLimit", position, reserved_at_most as "reservedAtMost"`,
  );

/** A locked counterparty or instrument, with its running totals. */
class Account {
  /** By currency, or for an instrument under the empty name. */
  readonly used: Map<string, Big>;
  /** By currency, or by side. It is an upper bound, unless it has been summed. */
  reserved: Map<string, Big>;
  /** Whether it has changed, and must be written. */
  moved = false;

  constructor(
    readonly key: string,
    used: Amounts,
    reserved: Amounts,
    readonly limitOf: (part: string) => Big | null,
  ) {
    [this.used, this.reserved] = [parsed(used), parsed(reserved)];
  }
}

const ZERO = Big(0);

const parsed = (amounts: Amounts) => new Map(Object.entries(amounts).map(([part, amount]) => [part, Big(amount)]));

const asJson = (amounts: Iterable<[string, Big]>) =>
  JSON.stringify(Object.fromEntries([...amounts].map(([part, amount]) => [part, format(amount)])));

const movedTable = (used: (account: Account) => string) =>
  table<Account>("moved", {
    key: ["text", ({ key }) => key],
    used: ["document", used],
    reserved: ["document", ({ reserved }) => asJson([...reserved].filter(([, amount]) => amount.gt(0)))],
  });

const creditTable = movedTable(({ used }) => asJson(used));
const positionTable = movedTable(({ used }) => format(used.get("") ?? ZERO));

/** A quantity as a change of the desk's position, which a counterparty's sale raises. */
const towards = (side: string, quantity: Big) => (side === "sell" ? quantity : quantity.neg());

/** The lines that a deal draws on, each with the size of what it draws. */
const movesOf = ({ counterpartyId, currency, instrument, exposure, position }: Delta): [Move, Move] => [
  { limit: "credit", key: counterpartyId, part: currency, amount: exposure },
  { limit: "position", key: instrument, part: position.gt(ZERO) ? "sell" : "buy", amount: position.abs() },
];

/** Credit lines and positions, locked for one transaction, with the running totals of what it has booked and reserved. */
export class Ledger {
  readonly #accounts: Record<Limit, Map<string, Account>> = { credit: new Map(), position: new Map() };
  readonly #suspended: Set<string>;

  /** It also gives the time, as of when the locks were held. */
  static async lockFor(tx: Transaction, { counterpartyId, instrument }: Deal) {
    const [counterparties, instruments, now] = await tx.pipeline(
      lockCounterparties([counterpartyId]),
      lockInstruments([instrument]),
      NOW,
    );
    return { ledger: new Ledger(counterparties, instruments), now };
  }

  constructor(
    counterparties: CreditRow[],
    instruments: PositionRow[],
    readonly reservations = new Reservations(),
  ) {
    this.#suspended = new Set(counterparties.flatMap(({ id, suspended }) => (suspended ? id : [])));
    for (const { id, exposure, reservedAtMost, creditLimits } of counterparties) {
      const limits = creditLimits && parsed(creditLimits);
      // Where there are limits, a currency that is not listed has no credit.
      const limitOf = (currency: string) => limits && (limits.get(currency) ?? ZERO);
      this.#accounts.credit.set(id, new Account(id, exposure, reservedAtMost, limitOf));
    }
    for (const { symbol, position, reservedAtMost, positionLimit } of instruments) {
      const limit = positionLimit === null ? null : Big(positionLimit);
      this.#accounts.position.set(symbol, new Account(symbol, { "": position }, reservedAtMost, () => limit));
    }
  }

  /** Whether this instrument exists, and so is locked. */
  holds(symbol: string): boolean {
    return this.#accounts.position.has(symbol);
  }

  /** Whether anything may be reserved against what is locked. */
  get mayHaveReservations(): boolean {
    return Object.values(this.#accounts).some((all) => [...all.values()].some(({ reserved }) => reserved.size > 0));
  }

  /**
   * A limit is tight if these deals together would pass it, going by the stored upper bound on what is reserved. For
   * each tight limit, this replaces the bound with the exact sum. Call it before any check or post, or a deal that fits
   * may be refused.
   */
  sumIfTight(tx: Transaction, deals: Delta[]): Promise<void> {
    return this.sumIfTightFor(tx, deals.flatMap(movesOf));
  }

  async sumIfTightFor(tx: Transaction, moves: Move[]): Promise<void> {
    const tight = { credit: new Set<string>(), position: new Set<string>() };
    const drawn = new Map<string, Big>();
    for (const move of moves) {
      const { limit, key, part, amount } = move;
      if (!this.#accounts[limit].get(key)?.reserved.has(part) || amount.lte(0)) continue;
      const name = `${limit} ${part} ${key}`;
      drawn.set(name, amount.plus(drawn.get(name) ?? ZERO));
      const usage = this.#usage({ ...move, amount: drawn.get(name) ?? amount });
      if (usage.limit?.lt(usage.used.plus(usage.change).abs())) tight[limit].add(key);
    }
    if (tight.credit.size + tight.position.size === 0) return;
    const sums = await tx.run(sumReservations([...tight.credit], [...tight.position]));
    for (const limit of ["credit", "position"] as const) {
      for (const key of tight[limit])
        Object.assign(this.#account({ limit, key }), { reserved: new Map(), moved: true });
    }
    for (const sum of sums) this.#account(sum).reserved.set(sum.part, Big(sum.amount));
  }

  /** What the pre-trade check needs to know of a deal. If it is the trade of a quote, give that too. */
  checksFor(delta: Delta, quote?: Reserving): Omit<PreTradeFacts, "halted"> {
    const suspended = this.#suspended.has(delta.counterpartyId);
    if (quote?.reserve) return { suspended };
    // Its trade would end the other quotes of its group, and so free what they hold.
    const [credit, position] = movesOf(delta).map((move) =>
      this.#usage(move, quote?.groupId ? this.reservations.heldBy(quote, move) : ZERO),
    );
    return { suspended, credit, position };
  }

  /** What the pre-trade check needs to know of a line that is to hold more. One that is not locked needs no check. */
  checksForReserving(move: Move): Pick<PreTradeFacts, Limit> {
    return this.#accounts[move.limit].has(move.key) ? { [move.limit]: this.#usage(move) } : {};
  }

  /** It does not check the limits: a cancel must go through whatever it does to the position. */
  post({ counterpartyId, currency, instrument, exposure, position }: Delta): void {
    const credit = this.#account({ limit: "credit", key: counterpartyId });
    // A currency that was never used is not listed.
    if (credit.used.has(currency) || !exposure.eq(0)) add(credit, credit.used, currency, exposure);
    const held = this.#account({ limit: "position", key: instrument });
    add(held, held.used, "", position);
  }

  /** Takes note that these quotes are issued, and those have ended. A bound that is not locked stays as high as it is. */
  reserve(issued: Reserving[], ended: Reserving[]): void {
    for (const { limit, key, part, amount } of this.reservations.apply(issued, ended)) {
      const account = this.#accounts[limit].get(key);
      if (account) add(account, account.reserved, part, amount);
    }
  }

  /** The writes that store all that was posted and reserved. */
  writes(): Sql[] {
    const moved = (limit: Limit) => [...this.#accounts[limit].values()].filter((account) => account.moved);
    const [credit, position] = [moved("credit"), moved("position")];
    return [
      credit.length > 0 &&
        sql`update counterparties set exposure = moved.used::jsonb, reserved_at_most = moved.reserved::jsonb
          from ${creditTable(credit)} where id = moved.key`,
      position.length > 0 &&
        sql`update instruments set position = moved.used::numeric, reserved_at_most = moved.reserved::jsonb
          from ${positionTable(position)} where symbol = moved.key`,
    ].filter((write) => write !== false);
  }

  #usage(move: Move, freed = ZERO): Usage {
    const { part, amount } = move;
    const { used, reserved, limitOf } = this.#account(move);
    const [limit, held] = [limitOf(part), reserved.get(part)?.minus(freed)];
    const booked = used.get(move.limit === "credit" ? part : "") ?? ZERO;
    const signed = (size: Big) => (move.limit === "credit" ? size : towards(part, size));
    return { used: held ? booked.plus(signed(held)) : booked, change: signed(amount), limit };
  }

  #account({ limit, key }: Omit<Line, "part">): Account {
    return assertDefined(this.#accounts[limit].get(key), limit === "credit" ? "counterparty" : "instrument");
  }
}

function add(account: Account, amounts: Map<string, Big>, part: string, amount: Big): void {
  amounts.set(part, amount.plus(amounts.get(part) ?? ZERO));
  account.moved = true;
}
