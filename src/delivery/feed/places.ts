import { EVERYONE } from "../../books/events/append.ts";
import { type Sql, sql } from "../../platform/postgres/sql.ts";
import { reading } from "../../platform/postgres/statement.ts";

/**
 * The next places in the feed that a reader may see, as `position` and `event_id`. With a null counterparty it is the
 * desk, which sees all.
 *
 * A counterparty is matched as a range, which only its own index can put in order. Given an equality, the planner may
 * walk the whole feed in search of a quiet counterparty's next event.
 */
export function placesAfter(counterpartyId: Sql, after: Sql, limit: number | Sql): Sql {
  const addressedTo = (audience: Sql) => sql`(
    select position, event_id from feed
    where ${counterpartyId} is not null
      and (feed.counterparty_id, feed.position) > (${audience}, ${after}) and feed.counterparty_id <= ${audience}
    order by feed.counterparty_id, position limit ${limit})`;
  return sql`(
    (select position, event_id from feed
      where ${counterpartyId} is null and feed.position > ${after} order by position limit ${limit})
    union all ${addressedTo(counterpartyId)}
    union all ${addressedTo(sql`${EVERYONE}::text`)}
    order by position limit ${limit})`;
}

/** The last place that a reader may see. The end of the whole feed would tell a counterparty when others are active. */
export function lastPlace(counterpartyId: string | null) {
  const lastFor = (audience: string) => sql`(
    select position from feed where (counterparty_id, position) > (${audience}, 0) and counterparty_id <= ${audience}
    order by counterparty_id desc, position desc limit 1)`;
  const last =
    counterpartyId === null
      ? sql`(select max(position) from feed)`
      : sql`greatest(${lastFor(counterpartyId)}, ${lastFor(EVERYONE)})`;
  return reading(sql`select ${last}::float8 as position`, ([row]: { position: number | null }[]) => row?.position ?? 0);
}
