import { z } from "@hono/zod-openapi";
import type { CsvList } from "../../platform/csv.ts";
import { firstIdAt } from "../../platform/ids.ts";
import { equals, sql, where } from "../../platform/postgres/sql.ts";
import { type Queryable, reading } from "../../platform/postgres/statement.ts";
import * as shape from "../../platform/schema/shapes.ts";
import type { Instant } from "../../platform/time.ts";
import { AMOUNT, withAmount } from "./settlement.ts";

export const BalanceSchema = z
  .object({
    counterpartyId: shape.counterpartyId,
    currency: shape.terms.currency,
    trades: z
      .int()
      .openapi({ description: "How many are booked and not disputed. The sums are of these.", example: 2 }),
    payable: shape.decimal("1082690.93").openapi({ description: "What the counterparty is to pay." }),
    receivable: shape.decimal("1082400").openapi({ description: "What it is to be paid." }),
    net: shape.decimal("290.93").openapi({ description: "Above zero, what it owes the desk." }),
    disputed: z.int().openapi({ description: "How many more are booked and disputed, and so left out.", example: 0 }),
    amount: shape.decimal("290.93").openapi({ description: AMOUNT }),
  })
  .openapi("Balance");

export type Balance = z.output<typeof BalanceSchema>;

export interface BalanceFilter {
  counterpartyId?: string;
  to?: Instant;
}

export function listBalances(db: Queryable, { counterpartyId, to }: BalanceFilter): Promise<Balance[]> {
  return db.run(
    balancesWhere(sql`status = 'booked'`, equals("counterparty_id", counterpartyId), to && sql`id < ${firstIdAt(to)}`),
  );
}

/** They are summed when they are asked for, so booking pays nothing for them and they cannot drift. */
export function balancesWhere(...conditions: Parameters<typeof where>) {
  const sums = sql`
    select counterparty_id as "counterpartyId", currency, trades, trim_scale(payable) as payable,
      trim_scale(gross - payable) as receivable, trim_scale(2 * payable - gross) as net, booked - trades as disputed
    from (
      select counterparty_id, currency, count(*)::float8 as booked, count(*) filter (where is_due)::float8 as trades,
        coalesce(sum(notional) filter (where is_due), 0) as gross,
        coalesce(sum(notional) filter (where is_due and (side = 'buy') = (price >= 0)), 0) as payable
      from trades, lateral (select agreement <> 'disputed') due (is_due)
      ${where(...conditions)}
      group by 1, 2
    ) sums
    order by counterparty_id, currency collate "C"`;
  return reading(sums, (rows: Omit<Balance, "amount">[]): Balance[] => rows.map(withAmount));
}

export const balancesCsv = (filter: BalanceFilter): CsvList<Balance> => ({
  name: "balances",
  columns: Object.keys(BalanceSchema.shape),
  decimals: ["payable", "receivable", "net", "amount"],
  read: async (db, last) => (last ? [] : listBalances(db, filter)),
});
