import { assertDefined } from "../errors.ts";
import type { Instant } from "../time.ts";
import { instant } from "../time.ts";
import type { Rows } from "./lock.ts";
import { join, raw, type Sql, sql } from "./sql.ts";

/** SQL, and how to read its result from its rows. Several can share a round trip: see `Transaction.pipeline`. */
export interface Statement<Result> {
  sql: Sql;
  read(rows: unknown[]): Result;
  /** The rows that it locks, if it was made by `lockRows`. */
  locks?: Rows;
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
  ([row]: { now: Instant }[]) => instant(Date.parse(assertDefined(row).now)),
);

/** What runs a statement: a transaction, or the pool. */
export interface Queryable {
  query<Row>(sql: Sql): Promise<Row[]>;
  run<Result>(statement: Statement<Result>): Promise<Result>;
}

type ResultsOf<Statements> = {
  [I in keyof Statements]: Statements[I] extends Statement<infer Result> ? Result : never;
};

/**
 * Several reads as one statement, which costs both sides less than several do. Their rows come back as JSON, so an
 * exact number must be selected as text, and a time is in Postgres's own form.
 */
export function allAtOnce<const Statements extends Statement<unknown>[]>(...statements: Statements) {
  const columns = statements.map((one, i) => sql`(select json_agg(found) from (${one.sql}) found) as ${raw(`"${i}"`)}`);
  return reading(
    sql`select ${join(columns)}`,
    ([row]: Record<number, unknown[] | null>[]) =>
      statements.map((one, i) => one.read(row?.[i] ?? [])) as ResultsOf<Statements>,
  );
}
