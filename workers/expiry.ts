import { expireLapsedOrders } from "../src/books/orders/resolve.ts";
import { expireLapsedQuotes } from "../src/books/quotes/end.ts";
import { every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";

const REST_MS = 500;

/** Gives quotes and orders whose time is up their final status. */
export function workExpiry({ postgres, log }: { postgres: Postgres; log: Log }): Running {
  return every(REST_MS, "expiring quotes and orders", log, async () => {
    const moreQuotes = await expireLapsedQuotes(postgres);
    return (await expireLapsedOrders(postgres)) || moreQuotes;
  });
}
