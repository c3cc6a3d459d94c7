import type { Alarm, Halt, Order, QuoteRequest, UndecidedAccept } from "../../../../client/index.ts";
import { useCell } from "./cell.ts";
import { type Live, take, useLive } from "./live.ts";
import { useSession } from "./session.ts";

export const MAX_ROWS = 100;
const EVERY_MS = 2000;
/** An accept that has waited less is merely on its way. */
const UNDECIDED_MS = 2000;

export type Inbox = { requests: QuoteRequest[]; orders: Order[] };

/** What must be plain on every screen. */
export interface Pulse {
  connection: "connecting" | "live" | "lost";
  halts: Halt[];
  alarms: Alarm[];
  undecided: UndecidedAccept[];
  inbox: Live<Inbox>;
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
  const inbox = useLive({
    on: ["request", "order", "quote", "trade"],
    async read(client, options) {
      const [open, quoted, orders] = await Promise.all([
        take(limit, client.listRequests({ status: "open", limit }, options)),
        take(limit, client.listRequests({ status: "quoted", limit }, options)),
        take(limit, client.listOrders({ status: "pending", limit }, options)),
      ]);
      return { requests: merged(open, quoted), orders };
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

/** Lists of two statuses, oldest first. What changed its status between the two reads is in both. */
export function merged<Item extends { id: string }>(...lists: Item[][]): Item[] {
  const byId = new Map(lists.flat().map((item) => [item.id, item]));
  return [...byId.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}
