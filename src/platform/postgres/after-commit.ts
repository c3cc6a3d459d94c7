import type { Sql } from "./sql.ts";

const callbacks = new WeakMap<Sql, () => void>();

/** Has `callback` called once a transaction that was given this write by `tx.write` has committed. It must not throw. */
export function afterCommit(write: Sql, callback: () => void): Sql {
  callbacks.set(write, callback);
  return write;
}

export const callbacksOf = (writes: Sql[]) => writes.flatMap((write) => callbacks.get(write) ?? []);
