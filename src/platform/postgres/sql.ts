import { hash } from "node:crypto";
import sql, { empty, join, raw, Sql } from "sql-template-tag";
import type { Instant } from "../time.ts";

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
 *
 * `direction` follows each column of the order, and `beyond` compares a row with the cursor.
 */
export function indexed(filters: Record<string, string | null | undefined>, order: "asc" | "desc" = "asc") {
  const given = Object.entries(filters).filter(([, value]) => typeof value === "string");
  return {
    matches: given.map(([column, value]) => sql`${raw(column)} = any(${[value]})`),
    lead: given[0] ? raw(`${given[0][0]} ${order},`) : empty,
    direction: raw(order),
    beyond: raw(order === "asc" ? ">" : "<"),
  };
}

/**
 * Waits for the lock of this name, and holds it until the transaction ends. Advisory locks span a database, so half of
 * the key is the id of our `deployment` table: deployments in other schemas have their own locks.
 */
export function advisoryLock(name: string, mode: "exclusive" | "shared" = "exclusive"): Sql {
  const lock = raw(mode === "shared" ? "pg_advisory_xact_lock_shared" : "pg_advisory_xact_lock");
  return sql`select ${lock}('deployment'::regclass::int, ${hash("sha256", name, "buffer").readInt32BE()})`;
}

/** Several writes as one statement. */
export function together(writes: Sql[]): Sql {
  return new Sql([...writes.map((_, i) => `${i === 0 ? "with" : "),"} write_${i} as (`), ") select"], writes);
}

/** A select list with an expression for every field of a row, so that one that is left out does not compile. */
export const columnsFor = <Row>(fields: Record<keyof Row, string>): Sql =>
  raw(
    Object.entries(fields)
      .map(([name, expression]) => `${expression} as "${name}"`)
      .join(", "),
  );

export type Columns<Item> = Record<string, [type: string, read: (item: Item) => string | null]>;

/** Declares how items make a table for a `from` clause, with one array parameter for each column. */
export function table<Item>(alias: string, columns: Columns<Item>): (items: readonly Item[]) => Sql {
  return (items) => {
    const unnested = Object.entries(columns).map(
      ([name, [type, read]]) => sql`unnest(${array(type, items.map(read))}) as ${raw(name)}`,
    );
    return sql`(select ${join(unnested)}) as ${raw(alias)}`;
  };
}

/** Declares an insert of a row for each item. The `times` are columns that all get the time that it is given. */
export function insert<Item>(into: string, times: string[], columns: Columns<Item>) {
  const head = raw(
    `insert into ${into} (${[...times, ...Object.keys(columns)]}) select ${times.map(() => "moment.now")}`,
  );
  const rows = table("item", columns);
  return (items: readonly Item[], now: Instant): Sql =>
    sql`${head}, item.* from (select ${now}::timestamptz as now) as moment, ${rows(items)}`;
}

/**
 * An array parameter. The type `document` is text that JSON.stringify made. That holds no line break, so it goes as
 * lines: escaping and unescaping its quotes would cost more than storing it.
 */
export function array(type: string, values: readonly (string | null)[]): Sql {
  if (type === "document") return sql`string_to_array(${values.join("\n")}, chr(10), '')`;
  // No value of another type needs quotes.
  const items = type === "text" || type === "json" ? values : `{${values.map((value) => value ?? "NULL")}}`;
  return sql`${items}::${raw(type)}[]`;
}

export const jsonOrNull = (value: object | null) => value && JSON.stringify(value);
