import { array, empty, raw, type Sql, sql } from "./sql.ts";
import type { Statement } from "./statement.ts";

/** A table whose rows are locked by their key. */
export interface Lockable {
  name: string;
  key: string;
  keyType: "text" | "uuid";
  /** What a person calls one of its rows. */
  noun: string;
}

export interface Rows {
  table: Lockable;
  /** The keys, or SQL for an array of them. */
  keys: string[] | Sql;
}

export const keysOf = ({ table, keys }: Rows) =>
  Array.isArray(keys) ? array(table.keyType, [...new Set(keys)]) : keys;

/** Locks rows in the order of their keys, and reads `columns`. If it times out, `LockedRows` can tell on which row. */
export function lockRows<Row>(table: Lockable, keys: Rows["keys"], columns = empty, only?: Sql): Statement<Row[]> {
  const [locks, key] = [{ table, keys }, raw(table.key)];
  return {
    sql: sql`select ${columns} from ${raw(table.name)} where ${key} = any(${keysOf(locks)}) ${only ? sql`and ${only}` : empty}
      order by ${key} for no key update`,
    read: (rows) => rows as Row[],
    locks,
  };
}
