import { BOUNDS } from "../../platform/bounds.ts";
import { advisoryLock, sql } from "../../platform/postgres/sql.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import { Refusal } from "../../platform/refusal.ts";

/** Refuses one more order or request to a counterparty that has as many waiting for the desk as it may. */
export async function refuseTooMuchInterest(tx: Transaction, counterpartyId: string): Promise<void> {
  const [, beyond] = await tx.pipeline(
    advisoryLock(`interest of ${counterpartyId}`),
    sql`select from (
        select from orders where counterparty_id = ${counterpartyId} and status = 'pending'
        union all select from requests where counterparty_id = ${counterpartyId} and status = 'open'
      ) interest offset ${BOUNDS.ordersAndRequests - 1} limit 1`,
  );
  if (beyond.length === 0) return;
  const most = BOUNDS.ordersAndRequests.toLocaleString("en");
  throw new Refusal("too_many_requests", `You have ${most} pending orders and open requests. Cancel some, or wait.`);
}
