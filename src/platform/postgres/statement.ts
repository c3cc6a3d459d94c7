import { assertDefined } from "../errors.ts";
import type { Instant } from "../time.ts";
import { type Sql, sql } from "./sql.ts";

/** SQL, and how to read its result from its rows. Several can share a round trip: see `Transaction.pipeline`. */
export interface Statement<Result> {
  sql: Sql;
  read(rows: unknown[]): Result;
}

export const allRows = <Row>(sql: Sql): Statement<Row[]> => ({ sql, read: (rows) => rows as Row[] });

export const firstRow = <Row>(sql: Sql): Statement<Row | undefined> => ({
  sql,
  read: ([row]) => row as Row | undefined,
});

/** A statement whose rows are turned into something else. `read` may throw a refusal. */
export const reading = <Row, Result>(sql: Sql, read: (rows: Row[]) => Result): Statement<Result> => ({ sql, read });

/** The database's time at this statement, not at the start of the transaction. */
export const NOW = reading(
  sql`select date_trunc('milliseconds', clock_timestamp()) as now`,
  ([row]: { now: Instant }[]) => assertDefined(row).now,
);

/** What runs a statement: a transaction, or the pool. */
export interface Queryable {
  query<Row>(sql: Sql): Promise<Row[]>;
  run<Result>(statement: Statement<Result>): Promise<Result>;
}
