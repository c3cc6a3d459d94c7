import { z } from "@hono/zod-openapi";
import Big from "big.js";
import type { Decimal } from "../../platform/decimal.ts";
import { assertDefined } from "../../platform/errors.ts";
import { idAt } from "../../platform/ids.ts";
import { lockRows } from "../../platform/postgres/lock.ts";
import { join, raw, type Sql, sql, where } from "../../platform/postgres/sql.ts";
import { firstRow, NOW, type Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import { ambiguousNull, UNLIMITED } from "../../platform/schema/fields.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { appendEvents } from "../events/append.ts";
import type { Adjustment } from "./adjustment.ts";
import { BOUND_COLUMNS, type Bounds, boundsShape, findBounds } from "./bounds.ts";
import { INSTRUMENTS } from "./ledger.ts";
import { positionHeld } from "./reservations.ts";
import { createInstrument, registerInstruments } from "./symbols.ts";
import { versionConflict, versionShape } from "./version.ts";

export const InstrumentSchema = z
  .object({
    symbol: shape.terms.instrument,
    version: versionShape,
    positionLimit: shape.decimal("5000000").nullable().openapi({ description: "Bounds the position's size." }),
    position: shape.decimal("-1000").openapi({ description: "The desk's net quantity. A `sell` to it raises this." }),
    reserved: z.object({ long: shape.decimal("0"), short: shape.decimal("1000") }).openapi({
      description: "How far the live quotes with `reserve` could raise the position, and how far lower it.",
    }),
    ...boundsShape,
  })
  .openapi("Instrument");

export type Instrument = z.output<typeof InstrumentSchema>;

const COLUMNS = sql`symbol, version, position_limit as "positionLimit", position,
  (select json_build_object(
      'long', coalesce(max(amount) filter (where part = 'sell'), 0)::text,
      'short', coalesce(max(amount) filter (where part = 'buy'), 0)::text)
    from (${positionHeld(sql`= instruments.symbol`)}) held) as reserved,
  ${BOUND_COLUMNS}`;

/** Instruments need no registering. */
export const unusedInstrument = (symbol: string): Instrument => ({
  symbol,
  version: 0,
  positionLimit: null,
  position: "0",
  reserved: { long: "0", short: "0" },
  currency: null,
  minPrice: null,
  maxPrice: null,
  maxQuantity: null,
  quantityStep: null,
  priceStep: null,
});

export async function findInstrument(db: Queryable, symbol: string): Promise<Instrument | undefined> {
  return (await db.query<Instrument>(sql`select ${COLUMNS} from instruments where symbol = ${symbol}`))[0];
}

export function listInstruments(db: Queryable, { after, limit }: PageQuery): Promise<Instrument[]> {
  return db.query(sql`
    select ${COLUMNS} from instruments ${where(after && sql`symbol > ${after}`)} order by symbol limit ${limit + 1}`);
}

/** In place of a currency, for no bound. */
export const ANY_CURRENCY = "ANY";

/** Each is a value, the word for none, or left out. */
export type InstrumentChanges = Partial<Pick<Instrument, "version" | "positionLimit" | keyof Bounds>>;

/** Creates the instrument if it is new, however it is spelt. */
export async function putInstrument(tx: Transaction, symbol: string, changes: InstrumentChanges, actor: string) {
  const [, [locked]] = await tx.pipeline(
    registerInstruments([symbol]),
    lockRows<{ version: number }>(INSTRUMENTS, [symbol], sql`version`),
  );
  if (changes.version !== undefined && changes.version !== locked?.version) {
    throw versionConflict("instrument", await findInstrument(tx, symbol), changes.version);
  }
  const set = (column: string, value: string | null | undefined, none = UNLIMITED) =>
    sql`${raw(column)} = ${value === none ? null : (value ?? raw(column))}`;
  const assignments = join([
    sql`version = version + 1`,
    set("position_limit", changes.positionLimit),
    set("currency", changes.currency, ANY_CURRENCY),
    set("min_price", changes.minPrice),
    set("max_price", changes.maxPrice),
    set("max_quantity", changes.maxQuantity),
    set("quantity_step", changes.quantityStep),
    set("price_step", changes.priceStep),
  ]);
  const instrument = await change(tx, symbol, assignments, actor);
  const { positionLimit, minPrice, maxPrice } = instrument;
  if (changes.positionLimit === null && positionLimit !== null) throw ambiguousNull("positionLimit");
  if (minPrice && maxPrice && Big(minPrice).gt(maxPrice)) {
    throw invalid({ path: "minPrice", message: `would be ${minPrice}, which is above maxPrice, ${maxPrice}` });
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
  if (!(await tx.run(findBounds([symbol]))).has(symbol)) await createInstrument(tx, symbol, "symbol");
  const instrument = await change(tx, symbol, sql`position = trim_scale(position + ${quantity})`, actor);
  const now = await tx.run(NOW);
  const id = idAt(now);
  const adjustment: Adjustment = { id, symbol, quantity, reason, position: instrument.position, createdAt: now };
  const data = JSON.stringify(adjustment);
  tx.write(
    sql`insert into adjustments (id, symbol, quantity, reason, created_at)
      values (${id}, ${symbol}, ${quantity}, ${reason}, ${now})`,
    ...appendEvents(now, [{ type: "position.adjusted", subjectId: symbol, counterpartyId: null, actor, data }]),
  );
  return instrument;
}

async function change(tx: Transaction, symbol: string, assignment: Sql, actor: string): Promise<Instrument> {
  const [, , row, now] = await tx.pipeline(
    lockRows(INSTRUMENTS, [symbol]),
    sql`update instruments set ${assignment}, revision = revision + 1 where symbol = ${symbol}`,
    firstRow<Instrument>(sql`select ${COLUMNS} from instruments where symbol = ${symbol}`),
    NOW,
  );
  const data = JSON.stringify(row);
  tx.write(
    ...appendEvents(now, [{ type: "instrument.changed", subjectId: symbol, counterpartyId: null, actor, data }]),
  );
  return assertDefined(row);
}
