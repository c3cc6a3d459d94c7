import { type Sql, sql } from "../../platform/postgres/sql.ts";

/**
 * SQL for whether an event concerns one of these instruments. A halt of all instruments does, and so does a restore.
 * Events of quotes and decisions store no data, so their instrument is looked up.
 */
export const concerns = (symbols: Sql) => sql`coalesce(
  case
    when events.type like 'quote.%' or events.type = 'accept.rejected'
      then (select instrument from quotes where id = events.subject_id::uuid)
    when events.type like 'trade.%' then (select instrument from trades where id = events.subject_id::uuid)
    when events.type in ('instrument.changed', 'position.adjusted') then events.subject_id collate "C"
    else events.data::json ->> 'instrument' collate "C"
  end = any(${symbols}),
  events.type like 'halt.%' or events.type = 'books.restored')`;
