import type { Event, EventType } from "../../books/events/event.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import { sql, table } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { Signer } from "../../platform/signer.ts";
import { EVENT_COLUMNS, presentEvent, type StoredEvent, withData } from "./feed.ts";
import { concerns } from "./instruments.ts";
import { placesAfter } from "./places.ts";

/** A read with a filter looks at no fewer events than this, so that a small limit does not make it crawl. */
const MIN_SCAN = 200;

export interface PageRequest {
  /** With none, the reader sees every event. */
  counterpartyId: string | null;
  /** The last place that it has seen. */
  after: number;
  limit: number;
  types?: EventType[] | undefined;
  instruments?: string[] | undefined;
}

export interface FeedPage {
  entries: { position: number; event: Event }[];
  /** Where to go on from. It is past the events that were skipped. */
  next: number;
  /** Whether the feed may go on after that. */
  more: boolean;
}

type Row = StoredEvent & { n: number; position: number; inInstruments: boolean };

const scanOf = ({ limit, types, instruments }: PageRequest) =>
  types || instruments ? Math.max(limit, MIN_SCAN) : limit;

const requestTable = table<[n: number, request: PageRequest]>("request", {
  n: ["int", ([n]) => String(n)],
  counterparty_id: ["text", ([, request]) => request.counterpartyId],
  after: ["bigint", ([, request]) => String(request.after)],
  scan: ["int", ([, request]) => String(scanOf(request))],
  // No symbol has a line break.
  instruments: ["text", ([, request]) => request.instruments?.join("\n") ?? null],
});

/** Reads a page for each request, with the same few queries however many there are. */
export async function readPages(postgres: Postgres, signer: Signer, requests: PageRequest[]): Promise<FeedPage[]> {
  const db: Queryable = {
    query: (statement) => postgres.query(statement, "prepared"),
    run: (statement) => postgres.run(statement, "prepared"),
  };
  const places = placesAfter(sql`request.counterparty_id`, sql`request.after`, sql`request.scan`);
  const rows = await db.query<Row>(sql`
    select request.n, position::float8, ${EVENT_COLUMNS},
      case when request.instruments is null then true
        else ${concerns(sql`string_to_array(request.instruments, chr(10))`)} end as "inInstruments"
    from ${requestTable([...requests.entries()])}, lateral ${places} page join events on events.id = event_id
    order by page.position`);

  const scanned = requests.map((): Row[] => []);
  for (const row of rows) scanned[row.n]?.push(row);
  const cuts = requests.map((request, n) => cut(request, scanned[n] ?? []));
  const pages = cuts.map(({ next, more }): FeedPage => ({ entries: [], next, more }));
  const wanted = cuts.flatMap(({ kept }) => kept);
  for (const row of await withData(db, wanted)) {
    const event = presentEvent(row, requests[row.n]?.counterpartyId ?? null, signer);
    pages[row.n]?.entries.push({ position: row.position, event });
  }
  return pages;
}

function cut(request: PageRequest, scanned: Row[]) {
  const { types, limit, after } = request;
  const matches = scanned.filter(({ type, inInstruments }) => inInstruments && (types?.includes(type) ?? true));
  const kept = matches.slice(0, limit);
  const overflows = matches.length > limit;
  return {
    kept,
    next: (overflows ? kept : scanned).at(-1)?.position ?? after,
    more: overflows || scanned.length === scanOf(request),
  };
}
