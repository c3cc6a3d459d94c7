import pg from "pg";
import { Outage } from "../errors.ts";
import { TIMINGS } from "../timings.ts";
import { type Sql, sql } from "./sql.ts";
import type { Queryable, Statement } from "./statement.ts";
import { allRows } from "./statement.ts";
import { Transaction } from "./transaction.ts";

export interface PostgresOptions {
  connections?: number;
  /** The longest wait for one statement, or 0 for none. */
  timeoutMs?: number;
  /** The longest wait for one lock, if that is to be shorter. */
  lockWaitMs?: number;
  /** How long a transaction may stand idle before Postgres ends it. */
  abandonedMs?: number;
}

/**
 * - `snapshot`: read-only, and every statement sees the same state.
 * - `prepared`: for the few statements that run all day and reach their rows by key. They are planned once per
 *   connection, in a way that stays right when a table that was empty grows.
 */
export type Mode = "default" | "snapshot" | "prepared";

/** This also bounds the wait for a free connection. */
const CONNECT_MS = 3000;

const KEYED_PLANS = {
  plan_cache_mode: "force_generic_plan",
  enable_seqscan: "off",
  enable_bitmapscan: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
};

/** The statements that open a transaction. Settings are made for each one, so that they hold behind a pooler too. */
function opening(mode: Mode, limits: Required<Omit<PostgresOptions, "connections">>) {
  const settings = Object.entries({
    statement_timeout: limits.timeoutMs,
    lock_timeout: limits.lockWaitMs,
    idle_in_transaction_session_timeout: limits.abandonedMs,
    tcp_user_timeout: limits.abandonedMs,
    datestyle: "iso",
    extra_float_digits: 1,
    jit: "off",
    ...(mode === "prepared" && KEYED_PLANS),
  }).map(([name, value]) => `set_config('${name}', '${value}', true)`);
  const durable = `case when current_setting('synchronous_commit') <> 'remote_apply'
    then set_config('synchronous_commit', 'on', true) end`;
  return {
    begin: `begin isolation level ${mode === "snapshot" ? "repeatable read read only" : "read committed"}`,
    settings: `select concat(${settings}, ${durable})`,
  };
}

export class Postgres implements Queryable {
  readonly #pool: pg.Pool;
  readonly #openings: Record<Mode, ReturnType<typeof opening>>;

  constructor(url: string, options: PostgresOptions = {}) {
    const { connections = 10, timeoutMs = TIMINGS.statementMs } = options;
    const limits = { lockWaitMs: 0, abandonedMs: TIMINGS.abandonedMs, ...options, timeoutMs };
    const types = new pg.TypeOverrides();
    const parseTime = pg.types.getTypeParser(pg.types.builtins.TIMESTAMPTZ);
    types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, (text) => parseTime(text).toISOString());
    this.#pool = new pg.Pool({
      connectionString: url,
      application_name: "firmquote",
      max: connections,
      types,
      pipeline: true,
      idleTimeoutMillis: 60_000,
      connectionTimeoutMillis: CONNECT_MS,
      // A frozen server enforces no time-out of its own.
      query_timeout: timeoutMs * 1.1,
    });
    // A lost connection is reported by the statement that meets it. Unheard, these events would end the process.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
    this.#openings = {
      default: opening("default", limits),
      snapshot: opening("snapshot", limits),
      prepared: opening("prepared", limits),
    };
  }

  /** Commits if `work` returns and rolls back if it throws. A fault that may pass is thrown as an `Outage`. */
  async transaction<T>(work: (tx: Transaction) => Promise<T>, mode: Mode = "default"): Promise<T> {
    const client = await this.#pool.connect().catch((error) => {
      throw new Outage("Postgres", error);
    });
    const tx = new Transaction(client, mode === "prepared", this.#openings[mode]);
    try {
      const result = await work(tx);
      await tx.commit();
      client.release();
      return result;
    } catch (error) {
      client.release(!(await tx.rollBack()));
      throw error;
    }
  }

  /** One statement in a transaction of its own, in one round trip. */
  run<Result>(statement: Statement<Result>, mode?: Mode): Promise<Result> {
    return this.transaction(async (tx) => (await tx.commit(statement))[0], mode);
  }

  query<Row>(statement: Sql, mode?: Mode): Promise<Row[]> {
    return this.run(allRows<Row>(statement), mode);
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}

/** Opens a pool for the length of one command. Its statements may take as long as they need. */
export async function withPostgres<T>(url: string, work: (postgres: Postgres) => Promise<T>): Promise<T> {
  const postgres = new Postgres(url, { connections: 1, timeoutMs: 0 });
  try {
    return await work(postgres);
  } finally {
    await postgres.close();
  }
}

/**
 * Ends our own sessions whose process froze or was cut off in the middle of sending a statement. Postgres counts those
 * as active, so none of its time-outs would take their locks away.
 */
export function endAbandonedSessions(db: Queryable, abandonedMs: number): Promise<unknown> {
  return db.query(sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and usename = current_user and application_name = 'firmquote'
      and state = 'active' and wait_event in ('ClientRead', 'ClientWrite') and backend_xid is not null
      and state_change < clock_timestamp() - ${abandonedMs} * interval '1 ms'`);
}
