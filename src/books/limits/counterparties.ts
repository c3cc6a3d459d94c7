import { z } from "@hono/zod-openapi";
import Big from "big.js";
import { type Decimal, format } from "../../platform/decimal.ts";
import { array, equals, jsonOrNull, raw, sql, where } from "../../platform/postgres/sql.ts";
import { allRows, NOW, type Queryable } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import { ambiguousNull, UNLIMITED } from "../../platform/schema/fields.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { appendEvents } from "../events/append.ts";
import { lockCounterparties } from "./ledger.ts";
import { creditHeld } from "./reservations.ts";
import { versionConflict, versionShape } from "./version.ts";

const amounts = z.record(z.string(), shape.decimal("250000")).openapi({ example: { USD: "250000" } });

export const CounterpartySchema = z
  .object({
    id: shape.counterpartyId,
    version: versionShape,
    name: z.string().openapi({ example: "Acme Metals" }),
    creditLimits: amounts.nullable().openapi({ description: "By currency; one not listed has none. Null: no check." }),
    fillLimit: z.union([z.object({ trades: z.int(), seconds: z.int() }), z.literal(UNLIMITED)]).openapi({
      description: "At most so many of its accepts trade, in so many seconds from the first.",
      example: UNLIMITED,
    }),
    suspended: z.boolean(),
    exposure: amounts.openapi({ description: "The notional of its booked trades, by currency." }),
    reserved: amounts.openapi({ description: "What its live quotes with `reserve` hold, by currency." }),
    available: amounts.nullable().openapi({
      description: "Each limit less exposure and reserved, but not below zero. Null with no limits.",
    }),
    contact: z.string().nullable().optional().openapi({ description: "Only the desk and ops see it." }),
    metadata: shape.metadata.nullable().optional().openapi({ description: "Only the desk and ops see it." }),
  })
  .openapi("Counterparty");

/** What the holder of an accept link may know of its counterparty. */
export const CounterpartySummarySchema = z
  .object(CounterpartySchema.shape)
  .pick({ id: true, name: true })
  .openapi("CounterpartySummary");

export const StoredCounterpartySchema = z
  .object(CounterpartySchema.shape)
  .omit({ reserved: true, available: true, contact: true, metadata: true })
  .openapi("StoredCounterparty", {
    description: "A counterparty, without the sums of what is reserved, or the desk's notes.",
  });

export type Counterparty = z.output<typeof CounterpartySchema>;

/** A counterparty as it may see itself. */
export const withoutNotes = ({ contact, metadata, ...rest }: Counterparty): Counterparty => rest;

export interface CounterpartyChanges
  extends Partial<Pick<Counterparty, "version" | "name" | "suspended" | "contact" | "metadata">> {
  creditLimits?: Counterparty["creditLimits"] | typeof UNLIMITED;
  fillLimit?: Counterparty["fillLimit"] | null;
}

export type StoredCounterparty = z.output<typeof StoredCounterpartySchema>;

const STORED = sql`id, revision as version, name, credit_limits as "creditLimits",
  coalesce(fill_limit, ${raw(`'"${UNLIMITED}"'`)}) as "fillLimit", suspended, exposure`;

const COLUMNS = sql`${STORED}, contact, metadata,
  (select coalesce(jsonb_object_agg(part, amount::text), '{}')
    from (${creditHeld(sql`= counterparties.id`)}) held) as reserved`;

function withAvailable(row: Omit<Counterparty, "available">): Counterparty {
  const free = Object.entries(row.creditLimits ?? {}).map(([currency, limit]) => {
    const left = Big(limit)
      .minus(row.exposure[currency] ?? 0)
      .minus(row.reserved[currency] ?? 0);
    return [currency, left.gt(0) ? format(left) : "0"];
  });
  return { ...row, available: row.creditLimits && Object.fromEntries(free) };
}

/** Without what is reserved, which takes a sum. */
export const findCounterparties = (ids: string[]) =>
  allRows<StoredCounterparty>(
    sql`select ${STORED} from counterparties where id = any(${array("text", [...new Set(ids)])})`,
  );

export async function findCounterparty(db: Queryable, id: string): Promise<Counterparty | undefined> {
  return (await listCounterparties(db, { limit: 1 }, id))[0];
}

export async function listCounterparties(db: Queryable, { after, limit }: PageQuery, only: string | null) {
  const rows = await db.query<Omit<Counterparty, "available">>(sql`
    select ${COLUMNS} from counterparties ${where(equals("id", only), after && sql`id > ${after}`)}
    order by id limit ${limit + 1}`);
  return rows.map(withAvailable);
}

/** Creates or changes a counterparty. What is left out keeps its value. */
export async function putCounterparty(tx: Transaction, id: string, changes: CounterpartyChanges, actor: string | null) {
  const { version, name = null, suspended = null, creditLimits, fillLimit, contact, metadata } = changes;
  const create = sql`insert into counterparties (id, name) values (${id}, ${name}) on conflict do nothing returning id`;
  const isNew = name !== null && !version && (await tx.query(create)).length > 0;
  await tx.run(lockCounterparties([id]));
  const set = (column: string, limit: object | typeof UNLIMITED | null | undefined) =>
    sql`${raw(column)} = ${limit === UNLIMITED ? null : limit ? JSON.stringify(limit) : raw(column)}`;
  const updated = await tx.query(sql`
    update counterparties set name = coalesce(${name}, name), suspended = coalesce(${suspended}, suspended),
      reinstated_at = case when suspended then clock_timestamp() else reinstated_at end,
      ${set("credit_limits", creditLimits)}, ${set("fill_limit", fillLimit)}, revision = revision + 1,
      contact = ${contact === undefined ? sql`contact` : contact || null},
      metadata = ${metadata === undefined ? sql`metadata` : jsonOrNull(metadata)}
    where id = ${id} and revision = ${version ?? sql`revision`} returning id`);
  const counterparty = await findCounterparty(tx, id);
  if (version !== undefined && updated.length === 0 && (counterparty || version > 0)) {
    throw versionConflict("counterparty", counterparty, version);
  }
  if (!counterparty) throw invalid({ path: "name", message: "is required for a new counterparty" });
  if (isNew && !creditLimits) {
    const message = `is required for a new counterparty: send its limits, such as {"USD": "250000"}, or "${UNLIMITED}"`;
    throw invalid({ path: "creditLimits", message });
  }
  if (creditLimits === null && counterparty.creditLimits !== null) throw ambiguousNull("creditLimits");
  if (fillLimit === null && counterparty.fillLimit !== UNLIMITED) throw ambiguousNull("fillLimit");
  const data = JSON.stringify(counterparty);
  tx.write(
    ...appendEvents(await tx.run(NOW), [
      { type: "counterparty.changed", subjectId: id, counterpartyId: id, actor, data },
    ]),
  );
  return counterparty;
}

/** The write that takes an amount off a counterparty's exposure. Lock the counterparty first. */
export const freeCredit = (id: string, currency: string, amount: Decimal) => sql`
  update counterparties set exposure = exposure || jsonb_build_object(
    ${currency}::text, trim_scale((exposure ->> ${currency}::text)::numeric - ${amount})::text)
  where id = ${id} and ${amount}::numeric <> 0`;
