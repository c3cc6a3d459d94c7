import { z } from "@hono/zod-openapi";
import { appendEvents } from "../events/append.ts";
import { UNLIMITED } from "../http/fields.ts";
import type { PageQuery } from "../http/paging.ts";
import { invalid } from "../http/problem.ts";
import * as shape from "../http/shapes.ts";
import type { Decimal } from "../lib/decimal.ts";
import { certain } from "../lib/errors.ts";
import { idAt } from "../lib/ids.ts";
import type { Queryable, Transaction } from "../lib/postgres.ts";
import { array, type Sql, sql, where } from "../lib/sql.ts";

export const InstrumentSchema = z
  .object({
    symbol: shape.terms.instrument,
    positionLimit: shape.decimal("5000000").nullable().openapi({ description: "Bounds the position's size." }),
    position: shape.decimal("-1000").openapi({ description: "The desk's net quantity. A `sell` to it raises this." }),
  })
  .openapi("Instrument");

export type Instrument = z.output<typeof InstrumentSchema>;

const COLUMNS = sql`symbol, position_limit as "positionLimit", position`;

/** An instrument's row is made before it can trade, so that booking always has a row to lock. */
export function registerInstruments(symbols: string[]): Sql {
  // `on conflict` alone would wait for every transaction that is moving one of these positions.
  return sql`
    insert into instruments (symbol)
    select symbol from unnest(${array("text", [...new Set(symbols)])}) as new (symbol)
    where not exists (select from instruments where symbol = new.symbol)
    order by symbol collate "C" on conflict do nothing`;
}

/**
 * Refuses a new symbol that differs from a known one, or from an earlier one of these, only by spaces or separators.
 * `XAUUSD` beside `XAU/USD` would be a second instrument, with no limit on it.
 */
export async function refuseLookalikes(db: Queryable, symbols: string[], pathOf = (_index: number) => "instrument") {
  const unknown = await db.query<{ symbol: string; spelling: string; known: string | null }>(sql`
    select symbol, spelling_of(symbol) as spelling,
      (select symbol from instruments where spelling_of(symbol) = spelling_of(new.symbol collate "C") limit 1) as known
    from unnest(${array("text", [...new Set(symbols)])}) with ordinality as new (symbol, n)
    where not exists (select from instruments where symbol = new.symbol) order by n`);
  const earlier = new Map<string, string>();
  for (const { symbol, spelling, known } of unknown) {
    const other = known ?? earlier.get(spelling);
    earlier.set(spelling, symbol);
    if (!other) continue;
    throw invalid({
      path: pathOf(symbols.indexOf(symbol)),
      message: `is new, and looks like ${other}: write that, or have the desk create ${symbol} with PUT /v1/instruments/{symbol}`,
    });
  }
}

export async function findInstrument(db: Queryable, symbol: string): Promise<Instrument | undefined> {
  return (await db.query<Instrument>(sql`select ${COLUMNS} from instruments where symbol = ${symbol}`))[0];
}

export function listInstruments(db: Queryable, { after, limit }: PageQuery): Promise<Instrument[]> {
  return db.query(sql`
    select ${COLUMNS} from instruments ${where(after && sql`symbol > ${after}`)} order by symbol limit ${limit + 1}`);
}

/** Creates the instrument if it is new, however it is spelt. */
export async function setPositionLimit(
  tx: Transaction,
  symbol: string,
  limit: Decimal | null | undefined,
  actor: string,
): Promise<Instrument> {
  const value = limit === UNLIMITED ? null : (limit ?? sql`position_limit`);
  const instrument = await change(tx, symbol, sql`position_limit = ${value}`, actor);
  if (limit === null && instrument.positionLimit !== null) {
    const message = `is null, which could mean two things: leave it out to keep the limit, or send "${UNLIMITED}" to remove it`;
    throw invalid({ path: "positionLimit", message });
  }
  return instrument;
}

/** It records what has already happened elsewhere, so no limit can refuse it. */
export async function adjustPosition(
  tx: Transaction,
  symbol: string,
  { quantity, reason }: { quantity: Decimal; reason: string },
  actor: string,
): Promise<Instrument> {
  await refuseLookalikes(tx, [symbol], () => "symbol");
  const instrument = await change(tx, symbol, sql`position = trim_scale(position + ${quantity})`, actor);
  const now = await tx.now();
  await tx.query(sql`
    insert into adjustments (id, symbol, quantity, reason, created_at)
    values (${idAt(now)}, ${symbol}, ${quantity}, ${reason}, ${now})`);
  return instrument;
}

async function change(tx: Transaction, symbol: string, assignment: Sql, actor: string): Promise<Instrument> {
  const [, [row], now] = await Promise.all([
    tx.query(registerInstruments([symbol])),
    tx.query<Instrument>(sql`
      update instruments set ${assignment}, revision = revision + 1 where symbol = ${symbol} returning ${COLUMNS}`),
    tx.now(),
  ]);
  const data = JSON.stringify(row);
  await tx.write(
    ...appendEvents(now, [{ type: "instrument.changed", subjectId: symbol, counterpartyId: null, actor, data }]),
  );
  return certain(row);
}
