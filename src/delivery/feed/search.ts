import { EVERYONE } from "../../books/events/append.ts";
import { eventsAbout } from "../../books/events/subject.ts";
import { firstIdAt } from "../../platform/ids.ts";
import { array, equals, indexed, type Sql, sql, where } from "../../platform/postgres/sql.ts";
import type { Queryable } from "../../platform/postgres/statement.ts";
import type { PageQuery } from "../../platform/schema/paging.ts";
import type { Instant } from "../../platform/time.ts";
import { EVENT_COLUMNS, type StoredEvent, withData } from "./feed.ts";
import { concerns } from "./instruments.ts";
import { placesAfter } from "./places.ts";

// The audit trail: the same events as in the feed, filtered, and in the order of their times.

/** A counterparty with fewer events than this has them looked up through the feed. */
const FEW = 2000;

export interface EventFilter extends PageQuery {
  types?: string[] | undefined;
  instrument?: string[] | undefined;
  subjectId?: string | undefined;
  actor?: string | undefined;
  from?: Instant | undefined;
  to?: Instant | undefined;
}

/** `readerId` is a counterparty, or null for the desk and ops. It gives up to one more than the limit. */
export async function searchEvents(db: Queryable, readerId: string | null, filter: EventFilter) {
  const { types, instrument, subjectId, actor, from, to, after, limit } = filter;
  const { direction, beyond } = indexed({}, filter.order);
  const events = await db.query<StoredEvent>(sql`
    select ${EVENT_COLUMNS} from ${subjectId ? await eventsAbout(db, subjectId) : sql`events`}
    ${where(
      ...(readerId === null ? [] : await visibleTo(db, readerId, filter)),
      equals("actor", actor),
      types && sql`type = any(${types})`,
      instrument && concerns(array("text", instrument)),
      from && sql`id >= ${firstIdAt(from)}`,
      to && sql`id < ${firstIdAt(to)}`,
      after && sql`id ${beyond} ${after}`,
    )}
    order by id ${direction} limit ${limit + 1}`);
  return withData(db, events);
}

async function visibleTo(db: Queryable, counterpartyId: string, { subjectId, actor }: EventFilter): Promise<Sql[]> {
  const conditions = [sql`counterparty_id in (${counterpartyId}, ${EVERYONE})`];
  // It is not told who acts at the desk, so it may ask only about its own keys.
  if (actor) {
    conditions.push(
      sql`exists (select from api_keys where id::text = ${actor} and counterparty_id = ${counterpartyId})`,
    );
  }
  if (subjectId || actor) return conditions;

  // Events have no index by counterparty, and a search for those of a quiet one would pass all the others'.
  const places = placesAfter(sql`${counterpartyId}::text`, sql`0`, FEW);
  const isQuiet = (await db.query(sql`select from ${places} place offset ${FEW - 1}`)).length === 0;
  return isQuiet ? [...conditions, sql`id = any(array(select event_id from ${places} place))`] : conditions;
}
