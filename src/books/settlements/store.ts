import { firstIdAt } from "../../platform/ids.ts";
import { equals, indexed, sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Instant } from "../../platform/time.ts";
import { type Settlement, withAmount } from "./settlement.ts";

const SETTLEMENTS = sql`
  select id, counterparty_id as "counterpartyId", currency, trade_count as "tradeCount", net, reference,
    created_at as "createdAt"
  from settlements`;

export const insertSettlement = ({
  id,
  counterpartyId,
  currency,
  tradeCount,
  net,
  reference,
  createdAt,
}: Settlement) => sql`
  insert into settlements (id, counterparty_id, currency, trade_count, net, reference, created_at)
  values (${id}, ${counterpartyId}, ${currency}, ${tradeCount}, ${net}, ${reference}, ${createdAt})`;

export async function findSettlement(db: Queryable, id: string): Promise<Settlement | undefined> {
  return (await db.query<Settlement>(sql`${SETTLEMENTS} where id = ${id}`)).map(withAmount)[0];
}

export interface SettlementFilter extends PageQuery {
  counterpartyId?: string;
  currency?: string;
  from?: Instant;
  to?: Instant;
}

export async function listSettlements(db: Queryable, filter: SettlementFilter): Promise<Settlement[]> {
  const { after, from, to, limit } = filter;
  const { matches, lead, direction, beyond } = indexed({ counterparty_id: filter.counterpartyId }, filter.order);
  const settlements = await db.query<Settlement>(sql`
    ${SETTLEMENTS}
    ${where(
      ...matches,
      equals("currency", filter.currency),
      after && sql`id ${beyond} ${after}`,
      from && sql`id >= ${firstIdAt(from)}`,
      to && sql`id < ${firstIdAt(to)}`,
    )}
    order by ${lead} id ${direction} limit ${limit + 1}`);
  return settlements.map(withAmount);
}
