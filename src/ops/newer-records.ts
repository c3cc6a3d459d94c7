import { sql } from "../platform/postgres/sql.ts";
import type { Queryable } from "../platform/postgres/statement.ts";
import { type Keyspace, scanHash } from "../platform/redis.ts";

/** The first `v` of each line, since metadata further on may have such a field too. */
const newestIn = (record: string) =>
  Math.max(...record.split("\n").map((line) => Number(/"v":(\d+)/.exec(line)?.[1] ?? 0)));

/** The format of each undecided accept, in either store, and each recorded withdrawal that is newer than `format`. */
export async function findNewerRecords(db: Queryable, { redis, prefix }: Keyspace, format: number): Promise<number[]> {
  const found = new Map<string, number>();
  function note(id: string, record: string) {
    const v = newestIn(record);
    if (v > (found.get(id) ?? format)) found.set(id, v);
  }
  for (const hash of ["pending", "withdrawals"]) {
    for await (const records of scanHash(redis, `${prefix}:${hash}`))
      for (const [id, record] of records) note(id, record);
  }
  const saved = await db.query<{ id: string; attempt: string }>(
    sql`select quote_id as id, attempt::text from pending_accepts where (attempt ->> 'v')::int > ${format}`,
  );
  for (const { id, attempt } of saved) note(id, attempt);
  return [...found.values()];
}
