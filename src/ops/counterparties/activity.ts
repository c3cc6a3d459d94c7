import { z } from "@hono/zod-openapi";
import { type Sql, sql } from "../../platform/postgres/sql.ts";
import { allRows, reading } from "../../platform/postgres/statement.ts";
import * as shape from "../../platform/schema/shapes.ts";
import { type Instant, instant } from "../../platform/time.ts";

/** How far back `refused` goes. Refusals are counted by the hour, so a count may reach up to an hour further. */
export const REFUSALS_SPAN = sql`interval '1 day'`;

export const ActivitySchema = z
  .object({
    counterpartyId: shape.counterpartyId,
    lastSeenAt: shape.time
      .nullable()
      .openapi({ description: "Its last call, refused or not, by a key, link or relay." }),
    lastTradeAt: shape.time.nullable(),
    refused: z.array(z.object({ code: z.string(), count: z.int(), lastAt: shape.time })).openapi({
      description: "The calls and items of batches that got a 4xx in the last day, by code, the latest first.",
    }),
  })
  .openapi("Activity", { description: "At most 15 seconds behind." });

export type Activity = z.output<typeof ActivitySchema>;

/** A column of the latest trade of the counterparty that an expression names. */
export const ofLastTrade = (column: Sql, counterpartyId: Sql) => sql`(
  select ${column} from trades where trades.counterparty_id = any(array[${counterpartyId}])
  order by trades.counterparty_id desc, trades.id desc limit 1)`;

/** `chosen` selects the ids of counterparties, in the order in which they are wanted. */
export const findActivity = (chosen: Sql) =>
  reading(
    sql`select party.id as "counterpartyId",
        (select last_seen_at from activity_counterparties where counterparty_id = party.id) as "lastSeenAt",
        ${ofLastTrade(sql`booked_at`, sql`party.id`)} as "lastTradeAt",
        (select coalesce(json_agg(refusal order by "lastAt" desc, code), '[]') from (
          select code, sum(count) as count, max(last_at) as "lastAt" from activity_refusals
          where counterparty_id = party.id and last_at > now() - ${REFUSALS_SPAN} group by code
        ) refusal) as refused
      from unnest(array(${chosen})) with ordinality party (id, place) order by place`,
    (rows: Activity[]): Activity[] =>
      rows.map((row) => ({
        ...row,
        refused: row.refused.map((refusal) => ({ ...refusal, lastAt: instant(Date.parse(refusal.lastAt)) })),
      })),
  );

/** The accepts of one quote that one counterparty had refused with one code. The key and the detail are the last's. */
export interface RefusedAccepts {
  counterpartyId: string;
  code: string;
  count: number;
  firstAt: Instant;
  lastAt: Instant;
  credentialId: string;
  detail: string;
}

/** Only a quote whose token has gone to many counterparties can have more. */
const MAX_REFUSED = 50;

export const findRefusedAccepts = (quoteId: string | null) =>
  allRows<RefusedAccepts>(sql`
    select counterparty_id as "counterpartyId", code, count::float8, first_at as "firstAt", last_at as "lastAt",
      credential_id as "credentialId", detail
    from activity_refused_accepts where quote_id = ${quoteId} order by last_at desc limit ${MAX_REFUSED}`);
