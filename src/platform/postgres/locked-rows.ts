import { setTimeout as sleep } from "node:timers/promises";
import { WAITS } from "../bounds.ts";
import { groupBy } from "../collections.ts";
import { isLockTimeout, LockTimeout } from "./errors.ts";
import { keysOf, type Lockable, type Rows } from "./lock.ts";
import type { TransactionOptions } from "./pool.ts";
import { raw, sql } from "./sql.ts";
import type { Queryable } from "./statement.ts";

interface LockedRow {
  table: Lockable;
  key: string;
  /** The transaction that holds it. */
  holder: string;
  since: number;
  /** When the row was seen to have been locked for `WAITS.stuckRowMs`, after which a replace stops waiting for it. */
  stuckAt?: number;
  /** Called when the row is unlocked, and when it becomes stuck. */
  waiters: Set<() => void>;
}

const nameOf = (table: Lockable, key: string) => `${table.name} ${key}`;

/**
 * The rows that this process has found locked for longer than it will wait in Postgres. A transaction that needs such
 * a row rolls back and waits here, holding no connection and no other row. One loop watches all these rows.
 */
export class LockedRows {
  readonly #held = new Map<string, LockedRow>();
  #watching = false;

  constructor(private readonly db: Queryable) {}

  get isEmpty(): boolean {
    return this.#held.size === 0;
  }

  keysIn(table: Lockable): string[] {
    return [...this.#held.values()].flatMap((row) => (row.table === table ? row.key : []));
  }

  isStuck(table: Lockable, key: string): boolean {
    return this.#held.get(nameOf(table, key))?.stuckAt !== undefined;
  }

  /** Finds out which rows a statement timed out on, and watches them. Gives the first row's key. */
  async note({ rows, key }: LockTimeout): Promise<string | undefined> {
    if (key !== undefined || !rows) return key;
    const holders = await this.#findHolders(rows);
    for (const [key, holder] of holders) {
      const row: LockedRow = {
        table: rows.table,
        key,
        holder,
        since: performance.now(),
        waiters: new Set(),
      };
      if (!this.#held.has(nameOf(rows.table, key))) this.#held.set(nameOf(rows.table, key), row);
    }
    if (!this.#watching) void this.#watch();
    return [...holders.keys()][0];
  }

  /**
   * Tries a transaction until it gets its locks, or the time is up. The first try waits only briefly for each. After
   * each time-out in Postgres that wait doubles, since a row that passes from one holder to the next is never seen free.
   * Without `waitForRows`, it gives up at once on a row that is known to be locked.
   */
  async retrying<T>(
    timeoutMs: number,
    attempt: (options: TransactionOptions) => Promise<T>,
    { waitForRows = true } = {},
  ): Promise<T> {
    const deadline = performance.now() + timeoutMs;
    for (let lockWaitMs: number = WAITS.lockMs; ; ) {
      const triedAt = performance.now();
      try {
        return await attempt({ lockWaitMs, lockedRows: this });
      } catch (error) {
        if (!isLockTimeout(error)) throw error;
        const key = await this.note(error);
        if (performance.now() >= deadline || (error.key !== undefined && !waitForRows)) throw error;
        const row = error.rows && key !== undefined && this.#held.get(nameOf(error.rows.table, key));
        // A row that became stuck during this try has woken its waiters already.
        if (row && row.stuckAt !== undefined && row.stuckAt > triedAt) continue;
        await (row ? untilChanged(row, deadline - performance.now()) : sleep(WAITS.lockWatchMs));
        if (error.key === undefined) lockWaitMs = Math.min(2 * lockWaitMs, WAITS.maxLockMs);
      }
    }
  }

  /** Throws if a statement would have to wait for a row that is known to be held. */
  assertFree(rows: Rows): void {
    const key =
      !this.isEmpty && Array.isArray(rows.keys) && rows.keys.find((one) => this.#held.has(nameOf(rows.table, one)));
    if (key) throw new LockTimeout(`the ${rows.table.noun} ${key} is locked`, rows, key);
  }

  async #watch(): Promise<void> {
    this.#watching = true;
    while (!this.isEmpty) {
      await sleep(WAITS.lockWatchMs);
      for (const [table, rows] of groupBy([...this.#held.values()], (row) => row.table)) {
        // In an outage, treat the rows as free: each waiter retries, and meets the outage itself.
        const holders = await this.#findHolders({ table, keys: rows.map(({ key }) => key) }).catch(() => undefined);
        for (const row of rows) this.#update(row, holders?.get(row.key));
      }
    }
    this.#watching = false;
  }

  #update(row: LockedRow, holder: string | undefined): void {
    const now = performance.now();
    if (holder !== row.holder) this.#held.delete(nameOf(row.table, row.key));
    else if (row.stuckAt === undefined && now - row.since >= WAITS.stuckRowMs) row.stuckAt = now;
    else return;
    for (const wake of row.waiters) wake();
  }

  /** By key, the transaction that holds each of these rows that is locked. */
  async #findHolders(rows: Rows): Promise<Map<string, string>> {
    const [table, key] = [raw(rows.table.name), raw(rows.table.key)];
    const held = await this.db.query<{ key: string; holder: string }>(sql`
      with wanted as materialized (select ${key} as key, xmax::text as holder from ${table} where ${key} = any(${keysOf(rows)}))
      select key::text, holder from wanted where key not in (
        select ${key} from ${table} where ${key} = any(array(select key from wanted)) for no key update skip locked)`);
    return new Map(held.map(({ key, holder }) => [key, holder]));
  }
}

/** Resolves when the row is let go or becomes stuck, or the time is up. */
function untilChanged({ waiters }: LockedRow, timeoutMs: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, timeoutMs);
    function wake() {
      clearTimeout(timer);
      waiters.delete(wake);
      resolve();
    }
    waiters.add(wake);
  });
}
