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

/**
 * An array parameter. The type `document` is text that JSON.stringify made. That holds no line break, so it goes as
 * lines: escaping and unescaping its quotes would cost more than storing it.
 */
export function array(type: string, values: readonly (string | null)[]): Sql {
  if (type === "document") return sql`string_to_array(${values.join("\n")}, chr(10))`;
  // Anything else is an id, a number, a time or a word that we have checked, and needs no quoting.
  const needsQuoting = type === "text" || type === "json" || type === "jsonb";
  return sql`${needsQuoting ? values : `{${values.map((value) => value ?? "NULL")}}`}::${raw(type)}[]`;
}

export const jsonOrNull = (value: object | null) => value && JSON.stringify(value);
