import type { Queryable } from "../lib/postgres.ts";
import { indexed, sql, table, where } from "../lib/sql.ts";
import type { Instant } from "../lib/time.ts";
import type { Event, EventType } from "./event.ts";

export interface StoredEvent {
  id: string;
  type: EventType;
  timestamp: Instant;
  counterpartyId: string | null;
  actor: string | null;
  data: string;
}

/** A reader, and the last place that it has seen. With no counterparty, it sees every event. */
export interface Reader {
  counterpartyId: string | null;
  after: number;
}

/** Makes the token of a quote. */
export type TokenOf = (quote: { id: string; counterpartyId: string }) => string;

export const EVENT_COLUMNS = sql`
  events.id, events.type, events.occurred_at as timestamp, events.counterparty_id as "counterpartyId", events.actor,
  events.data`;

export function readFeed(db: Queryable, { counterpartyId, after }: Reader, limit: number) {
  const { matches, lead } = indexed({ counterparty_id: counterpartyId });
  return db.query<StoredEvent & { position: number }>(sql`
    select position::float8, ${EVENT_COLUMNS}
    from (
      select position, event_id from feed ${where(...matches, sql`position > ${after}`)}
      order by ${lead} position limit ${limit}
    ) page join events on events.id = event_id
    order by page.position`);
}

const readerTable = table<[n: number, reader: Reader]>("reader", {
  n: ["int", ([n]) => String(n)],
  counterparty_id: ["text", ([, reader]) => reader.counterpartyId],
  after: ["bigint", ([, reader]) => String(reader.after)],
});

/** For each reader, whether the feed has gone on. */
export async function haveNews(db: Queryable, readers: Reader[]): Promise<boolean[]> {
  const rows = await db.query<{ news: boolean }>(sql`
    select case when reader.counterparty_id is null
        then (select max(position) > reader.after from feed)
        else (
          select true from feed where counterparty_id = any(array[reader.counterparty_id]) and position > reader.after
          order by counterparty_id, position limit 1
        )
      end as news
    from ${readerTable([...readers.entries()])}
    order by reader.n`);
  return rows.map(({ news }) => news === true);
}

/** An event as its reader may see it: the desk and ops learn the actor, and an owner gets its new quote's token. */
export function presentEvent(event: StoredEvent, readerId: string | null, tokenOf: TokenOf): Event {
  const { id, type, timestamp, actor } = event;
  const data = JSON.parse(event.data);
  if (readerId === null) return { id, type, timestamp, data, actor };
  return { id, type, timestamp, data: type === "quote.issued" ? { ...data, token: tokenOf(data) } : data };
}
