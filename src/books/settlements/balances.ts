import { z } from "@hono/zod-openapi";
import type { CsvList } from "../../platform/csv.ts";
import { firstIdAt } from "../../platform/ids.ts";
import { equals, sql, where } from "../../platform/postgres/sql.ts";
import { allRows, type Queryable } from "../../platform/postgres/statement.ts";
import * as shape from "../../platform/schema/shapes.ts";
import type { Instant } from "../../platform/time.ts";

export const BalanceSchema = z
  .object({
    counterpartyId: shape.counterpartyId,
    currency: shape.terms.currency,
    trades: z.int().openapi({ description: "How many are booked, and not yet settled.", example: 2 }),
    payable: shape.decimal("1082690.93").openapi({ description: "What the counterparty is to pay." }),
    receivable: shape.decimal("1082400").openapi({ description: "What it is to be paid." }),
    net: shape.decimal("290.93").openapi({ description: "Above zero, what it owes the desk." }),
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
  return allRows<Balance>(sql`
    select counterparty_id as "counterpartyId", currency, trades, trim_scale(payable) as payable,
      trim_scale(gross - payable) as receivable, trim_scale(2 * payable - gross) as net
    from (
      select counterparty_id, currency, count(*)::float8 as trades, sum(notional) as gross,
        coalesce(sum(notional) filter (where (side = 'buy') = (price >= 0)), 0) as payable
      from trades
      ${where(...conditions)}
      group by 1, 2
    ) sums
    order by counterparty_id, currency collate "C"`);
}

export const balancesCsv = (filter: BalanceFilter): CsvList<Balance> => ({
  name: "balances",
  columns: Object.keys(BalanceSchema.shape),
  decimals: ["payable", "receivable", "net"],
  read: async (db, last) => (last ? [] : listBalances(db, filter)),
});
