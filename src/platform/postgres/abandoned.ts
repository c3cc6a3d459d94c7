import { Outage } from "../errors.ts";
import type { Instant } from "../time.ts";
import { Rewound } from "./errors.ts";
import { sql } from "./sql.ts";
import { reading } from "./statement.ts";

/**
 * Throws if `firmquote restored` ran at this time on another copy of the database, and this copy was left behind. Both
 * could book the same token. A database that has been served since is no such copy: it is the original, and the other
 * was made for testing.
 */
export const notAbandonedAt = (restoredAt: Instant) =>
  reading(
    sql`select where not exists (select from restores where restored_at >= ${restoredAt})
      and not exists (select from witnesses where written_at > ${restoredAt})`,
    (abandoned) => {
      if (abandoned.length === 0) return;
      throw new Outage("Postgres", new Rewound(`\`firmquote restored\` ran on another copy of it at ${restoredAt}`));
    },
  );
