import { z } from "@hono/zod-openapi";
import { array, equals, sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import { allRows, NOW } from "../../platform/postgres/statement.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { invalid } from "../../platform/refusal.ts";
import { UNLIMITED } from "../../platform/schema/fields.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { appendEvents } from "../events/append.ts";

const amounts = z.record(z.string(), shape.decimal("250000")).openapi({ example: { USD: "250000" } });

export const CounterpartySchema = z
  .object({
    id: shape.counterpartyId,
    name: z.string().openapi({ example: "Acme Metals" }),
    creditLimits: amounts.nullable().openapi({ description: "By currency; one not listed has none. Null: no check." }),
    suspended: z.boolean(),
    exposure: amounts.openapi({ description: "The notional of its booked trades, by currency." }),
  })
  .openapi("Counterparty");

/** What the holder of an accept link may know of its counterparty. */
export const CounterpartySummarySchema = z
  .object(CounterpartySchema.shape)
  .pick({ id: true, name: true })
  .openapi("CounterpartySummary");

export type Counterparty = z.output<typeof CounterpartySchema>;

export interface CounterpartyChanges extends Partial<Pick<Counterparty, "name" | "suspended">> {
  creditLimits?: Counterparty["creditLimits"] | typeof UNLIMITED;
}

const COLUMNS = sql`id, name, credit_limits as "creditLimits", suspended, exposure`;

export const findCounterparties = (ids: string[]) =>
  allRows<Counterparty>(sql`select ${COLUMNS} from counterparties where id = any(${array("text", [...new Set(ids)])})`);

export function listCounterparties(db: Queryable, { after, limit }: PageQuery, only: string | null) {
  return db.query<Counterparty>(sql`
    select ${COLUMNS} from counterparties ${where(equals("id", only), after && sql`id > ${after}`)}
    order by id limit ${limit + 1}`);
}

/** Creates or changes a counterparty. What is left out keeps its value. */
export async function putCounterparty(tx: Transaction, id: string, changes: CounterpartyChanges, actor: string | null) {
  const { name = null, suspended = null, creditLimits } = changes;
  const create = sql`insert into counterparties (id, name) values (${id}, ${name}) on conflict do nothing returning id`;
  const isNew = name !== null && (await tx.query(create)).length > 0;
  const limits = creditLimits === UNLIMITED ? null : creditLimits ? JSON.stringify(creditLimits) : sql`credit_limits`;
  const [counterparty] = await tx.query<Counterparty>(sql`
    update counterparties set name = coalesce(${name}, name), suspended = coalesce(${suspended}, suspended),
      credit_limits = ${limits}, revision = revision + 1
    where id = ${id} returning ${COLUMNS}`);
  if (!counterparty) throw invalid({ path: "name", message: "is required for a new counterparty" });
  if (isNew && !creditLimits) {
    const message = `is required for a new counterparty: send its limits, such as {"USD": "250000"}, or "${UNLIMITED}"`;
    throw invalid({ path: "creditLimits", message });
  }
  if (creditLimits === null && counterparty.creditLimits !== null) {
    const message = `is null, which could mean two things: leave it out to keep the limits, or send "${UNLIMITED}" to remove them`;
    throw invalid({ path: "creditLimits", message });
  }
  const data = JSON.stringify(counterparty);
  tx.write(
    ...appendEvents(await tx.run(NOW), [
      { type: "counterparty.changed", subjectId: id, counterpartyId: id, actor, data },
    ]),
  );
  return counterparty;
}
