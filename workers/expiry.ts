import { every, type Running } from "../src/lib/every.ts";
import { expireLapsedOrders } from "../src/orders/resolve.ts";
import { expireLapsedQuotes } from "../src/quotes/withdraw.ts";
import type { Work } from "../src/worker-parts.ts";

const REST_MS = 500;

/** Gives quotes and orders whose time is up their final status. */
export function workExpiry({ stores: { postgres }, log }: Work): Running {
  return every(REST_MS, "expiring quotes and orders", log, async () => {
    const moreQuotes = await expireLapsedQuotes(postgres);
    return (await expireLapsedOrders(postgres)) || moreQuotes;
  });
}
