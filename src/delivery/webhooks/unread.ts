import { sql } from "../../platform/postgres/sql.ts";
import { placesAfter } from "../feed/places.ts";

/** For a row of `webhooks`: that it is to be sent its events. */
export const ACTIVE = sql`webhooks.deleted_at is null and webhooks.disabled_at is null`;

/** For a row of `webhooks`: the next places in the feed that it may see, of any type. */
export const unread = (limit: number) => placesAfter(sql`webhooks.counterparty_id`, sql`webhooks.position`, limit);
