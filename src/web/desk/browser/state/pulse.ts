import type { Alarm, Halt, Order, QuoteRequest, UndecidedAccept } from "../../../../client/index.ts";
import { useCell } from "./cell.ts";
import { first, type List, MAX_ROWS, merged, useList } from "./list.ts";
import { take, useLive } from "./live.ts";
import { useSession } from "./session.ts";

const EVERY_MS = 2000;
/** An accept that has waited less is merely on its way. */
const UNDECIDED_MS = 2000;

export type InboxItem = QuoteRequest | Order;

export const isOrder = (item: InboxItem): item is Order => "price" in item;

/** A request's quotes that can still be accepted. It stays `quoted` for a while after their time is up. */
export const standingQuotes = (item: InboxItem, now: number) =>
  isOrder(item) ? [] : item.quotes.filter(({ status, expiresAt }) => status === "open" && Date.parse(expiresAt) > now);

/** What must be plain on every screen. */
export interface Pulse {
  connection: "connecting" | "live" | "lost";
  halts: Halt[];
  alarms: Alarm[];
  undecided: UndecidedAccept[];
  inbox: List<InboxItem>;
}

export function usePulse(): Pulse {
  const stream = useCell(useSession().feed.connection);
  const limit = MAX_ROWS;
  const halts = useLive({
    on: ["halt"],
    everyMs: EVERY_MS,
    read: (client, options) => take(limit, client.listHalts({ limit }, options)),
  });
  const alarms = useLive({ on: [], everyMs: EVERY_MS, read: (client, options) => client.listAlarms(options) });
  const undecided = useLive({
    on: [],
    everyMs: EVERY_MS,
    async read(client, options) {
      const accepts = await take(limit, client.listAccepts({ status: "pending", limit }, options));
      return accepts.filter(({ receivedAt }) => client.serverTime() - Date.parse(receivedAt) > UNDECIDED_MS);
    },
  });
  const inbox = useList({
    on: ["request", "order", "quote", "trade"],
    async read(client, options, count) {
      const lists = await Promise.all([
        first(count, (limit) => client.listRequests({ status: "open", limit }, options)),
        first(count, (limit) => client.listRequests({ status: "quoted", limit }, options)),
        first(count, (limit) => client.listOrders({ status: "pending", limit }, options)),
      ]);
      return merged<InboxItem>(...lists);
    },
  });
  return {
    // A stream can be silent for a while before it is known to be dead. A late read shows it sooner.
    connection: halts.stale ? "lost" : stream,
    halts: halts.data ?? [],
    alarms: alarms.data ?? [],
    undecided: undecided.data ?? [],
    inbox,
  };
}
