import sql, { empty, join, raw, Sql } from "sql-template-tag";
import { certain } from "./errors.ts";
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
  return new Sql([...writes.map((_, i) => `${i === 0 ? "with" : "),"} write_${i} as (`), ") select"], writes);
}

type Columns<Item> = Record<string, [type: string, read: (item: Item) => string | null]>;

/**
 * Declares how items make a table for a `from` clause, with one array parameter per column. A lone item goes as plain
 * parameters, which spares Postgres the arrays and the join.
 */
export function table<Item>(alias: string, columns: Columns<Item>): (items: readonly Item[]) => Sql {
  function shape(column: (type: string) => Sql) {
    const named = Object.entries(columns).map(([name, [type]]) => sql`${column(type)} as ${raw(name)}`);
    return sql`(select ${join(named)}) as ${raw(alias)}`.strings;
  }
  const one = shape((type) => sql`${null}::${raw(type === "document" ? "text" : type)}`);
  const many = shape((type) => sql`unnest(${array(type, [])})`);
  const readers = Object.values(columns);
  return (items) => {
    const lone = items.length === 1;
    const values = readers.map(([type, read]) => (lone ? read(certain(items[0])) : encode(type, items.map(read))));
    return new Sql(lone ? one : many, values);
  };
}

/** Declares an insert of a row for each item. The `stamped` columns all get the time that it is given. */
export function insert<Item>(into: string, stamped: string[], columns: Columns<Item>) {
  const head = raw(
    `insert into ${into} (${[...stamped, ...Object.keys(columns)]}) select ${stamped.map(() => "stamp")}`,
  );
  const rows = table("item", columns);
  return (items: readonly Item[], now: Instant): Sql =>
    sql`${head}, item.* from (select ${now}::timestamptz as stamp) as moment, ${rows(items)}`;
}

/**
 * An array parameter. The type `document` is text that JSON.stringify made. That holds no line break, so it goes as
 * lines: escaping and unescaping its quotes would cost more than storing it.
 */
export function array(type: string, values: readonly (string | null)[]): Sql {
  const strings = type === "document" ? ["string_to_array(", ", chr(10))"] : ["", `::${type}[]`];
  return new Sql(strings, [encode(type, values)]);
}

function encode(type: string, values: readonly (string | null)[]) {
  if (type === "document") return values.join("\n");
  if (type === "text" || type === "json" || type === "jsonb") return values;
  // Anything else is an id, a number, a time or a word that we have checked, and needs no quoting.
  return `{${values.map((value) => value ?? "NULL").join(",")}}`;
}

export const jsonOrNull = (value: object | null) => value && JSON.stringify(value);
