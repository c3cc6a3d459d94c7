import sql, { empty, join, raw, type Sql } from "sql-template-tag";
import type { Instant } from "./time.ts";

export { empty, join, raw, type Sql, sql };

/** A `where` clause of those conditions that apply. */
export function where(...conditions: (Sql | false | "" | null | undefined)[]): Sql {
  const present = conditions.filter((condition): condition is Sql => Boolean(condition));
  return present.length > 0 ? join(present, " and ", "where ") : empty;
}

/** A condition for an optional filter: none if the value is missing. */
export const equals = (column: string, value: string | null | undefined) =>
  value !== undefined && value !== null && sql`${raw(column)} = ${value}`;

/**
 * Optional filters for a list, each on a column that leads an index which goes on with the list's order. Put `lead`
 * in front of that order. With a plain `=`, Postgres may walk the whole table in order instead, hoping to meet enough
 * matches early: for a counterparty that has gone quiet, it never does.
 */
export function indexed(filters: Record<string, string | null | undefined>): { matches: Sql[]; lead: Sql } {
  const given = Object.entries(filters).filter(([, value]) => typeof value === "string");
  return {
    matches: given.map(([column, value]) => sql`${raw(column)} = any(${[value]})`),
    lead: given[0] ? raw(`${given[0][0]},`) : empty,
  };
}

/** Several writes as one statement. */
export function together(writes: Sql[]): Sql {
  return sql`with ${join(writes.map((write, i) => sql`${raw(`write_${i}`)} as (${write})`))} select`;
}

type Columns<Item> = Record<string, [type: string, read: (item: Item) => string | null]>;

/** Items as a table for a `from` clause, with one array parameter per column. */
export function table<Item>(alias: string, items: readonly Item[], columns: Columns<Item>): Sql {
  const arrays = Object.values(columns).map(([type, read]) => array(type, items.map(read)));
  return sql`unnest(${join(arrays)}) as ${raw(`${alias} (${Object.keys(columns)})`)}`;
}

/** Inserts a row for each item. `times` are columns that have one value in all of them. */
export function insert<Item>(
  into: string,
  items: readonly Item[],
  columns: Columns<Item>,
  times: Record<string, Instant>,
): Sql {
  const names = [...Object.keys(times), ...Object.keys(columns)];
  const shared = join(Object.values(times).map((time) => sql`${time}::timestamptz`));
  return sql`insert into ${raw(`${into} (${names})`)} select ${shared}, * from ${table("item", items, columns)}`;
}

/** Values of other types are ids, numbers, times and words that we have checked, and need no quoting. */
const FREE_TEXT = new Set(["text", "json", "jsonb"]);

export const array = (type: string, values: readonly (string | null)[]) =>
  FREE_TEXT.has(type)
    ? sql`${binaryTextArray(values)}::text[]::${raw(type)}[]`
    : sql`${`{${values.map((value) => value ?? "NULL")}}`}::${raw(type)}[]`;

const TEXT_OID = 25;

/**
 * A `text[]` in Postgres's binary format. The driver would write an array literal, and escaping and unescaping the
 * quotes of JSON in it costs more than storing that JSON.
 */
function binaryTextArray(values: readonly (string | null)[]): Buffer {
  const header = [1, 1, TEXT_OID, values.length, 1]; // dimensions, may hold nulls, type, length, first index
  const most = values.reduce((bytes, value) => bytes + 4 + 3 * (value?.length ?? 0), 4 * header.length);
  const buffer = Buffer.allocUnsafe(most);
  let end = 0;
  for (const word of header) end = buffer.writeInt32BE(word, end);
  for (const value of values) {
    const length = value === null ? -1 : buffer.write(value, end + 4);
    end = buffer.writeInt32BE(length, end) + Math.max(length, 0);
  }
  return buffer.subarray(0, end);
}

export const jsonOrNull = (value: object | null) => value && JSON.stringify(value);
