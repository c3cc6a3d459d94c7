import { advisoryLock, array, type Sql, sql } from "../../platform/postgres/sql.ts";
import { type Queryable, reading, type Statement } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";

// Only the desk's acts create an instrument. A lookalike is an unknown symbol that differs from a known one only by
// spaces or separators: `XAUUSD` beside `XAU/USD` would be a second instrument, with no limit and no halt on it.

/** An instrument's row is made before it can trade, so that booking always has a row to lock. */
export function registerInstruments(symbols: string[]): Sql {
  // `on conflict` alone would wait for every transaction that is moving one of these positions.
  return sql`
    insert into instruments (symbol)
    select symbol from unnest(${array("text", [...new Set(symbols)])}) as new (symbol)
    where not exists (select from instruments where symbol = new.symbol)
    order by symbol collate "C" on conflict do nothing`;
}

/** For each lookalike, the symbol that it looks like. */
export type Lookalikes = Map<string, string>;

/**
 * Compares symbols with the instruments, with the symbols that are halted, and with the earlier ones in the list.
 * With `quotedTo`, only symbols that this counterparty has been quoted count, so that it learns of no others.
 */
export function findLookalikes(symbols: string[], quotedTo: string | null = null): Statement<Lookalikes> {
  const spelling = sql`spelling_of(new.symbol collate "C")`;
  const twins = sql`select symbol from instruments where spelling_of(symbol) = ${spelling}`;
  const visibleTwins = quotedTo
    ? sql`${twins} and (select true from quotes where counterparty_id = ${quotedTo} and instrument = symbol limit 1)`
    : sql`${twins} union all select instrument from halts join mass_cancels on serial = mass_cancel
        where lifted_at is null and spelling_of(instrument) = ${spelling} and instrument <> new.symbol`;
  const unknown = sql`
    select symbol, ${spelling} as spelling, (${visibleTwins} limit 1) as known
    from unnest(${array("text", [...new Set(symbols)])}) with ordinality as new (symbol, n)
    where not exists (select from instruments where symbol = new.symbol) order by n`;
  return reading(unknown, (rows: { symbol: string; spelling: string; known: string | null }[]) => {
    const [lookalikes, bySpelling] = [new Map<string, string>(), new Map<string, string>()];
    for (const { symbol, spelling, known } of rows) {
      const other = known ?? bySpelling.get(spelling);
      if (other) lookalikes.set(symbol, other);
      else bySpelling.set(spelling, symbol);
    }
    return lookalikes;
  });
}

/** For a transaction that is to register these unknown symbols. Such transactions take turns, or two could create twins. */
export async function lockNewSymbols(tx: Transaction, symbols: string[]): Promise<Lookalikes> {
  if (symbols.length === 0) return new Map();
  return (await tx.pipeline(advisoryLock("new symbols"), findLookalikes(symbols)))[1];
}

export function refuseLookalike(lookalikes: Lookalikes, symbol: string, path = "instrument"): void {
  const other = lookalikes.get(symbol);
  if (!other) return;
  const message = `is new, and looks like ${other}: write that, or have the desk create ${symbol} with PUT /v1/instruments/{symbol}`;
  throw invalid({ path, message });
}

/** Refuses a lookalike. */
export async function createInstrument(tx: Transaction, symbol: string, path?: string): Promise<void> {
  refuseLookalike(await lockNewSymbols(tx, [symbol]), symbol, path);
  await tx.query(registerInstruments([symbol]));
}

/** An empty list would pass for "nothing happened". `readerId` is a counterparty, or null for the desk and ops. */
export async function refuseLookalikeFilter(
  db: Queryable,
  readerId: string | null,
  symbols: string | string[] | undefined,
  path = "instrument",
) {
  const [other] = symbols ? (await db.run(findLookalikes([symbols].flat(), readerId))).values() : [];
  if (other) throw invalid({ path, message: `names no instrument, and looks like ${other}` });
}

/** For a halt or a mass cancel. An order or a request that waits in a symbol makes it known enough to stop. */
export async function refuseUnknownSymbol(tx: Transaction, symbol: string): Promise<void> {
  const [, inUse] = await Promise.all([
    refuseLookalikeFilter(tx, null, symbol),
    tx.query(sql`
    select where exists (select from instruments where symbol = ${symbol})
      or exists (select from orders where status = 'pending' and instrument = ${symbol})
      or exists (select from requests where status = 'open' and instrument = ${symbol})`),
  ]);
  if (inUse.length > 0) return;
  throw invalid({ path: "instrument", message: "names no instrument, and no order or request waits in it" });
}
