import { expireLapsedOrders } from "../src/books/orders/resolve.ts";
import { expireLapsedQuotes } from "../src/books/quotes/end.ts";
import { expireLapsedRequests } from "../src/books/requests/end.ts";
import { every, type Running } from "../src/platform/every.ts";
import type { Log } from "../src/platform/log.ts";
import type { Postgres } from "../src/platform/postgres/pool.ts";

const REST_MS = 500;

/** Gives quotes, requests and orders whose time is up their final status. */
export function workExpiry({ postgres, log }: { postgres: Postgres; log: Log }): Running {
  return every(REST_MS, "expiring quotes, requests and orders", log, async () => {
    let more = false;
    for (const expire of [expireLapsedQuotes, expireLapsedRequests, expireLapsedOrders]) {
      more = (await expire(postgres)) || more;
    }
    return more;
  });
}
