import pg from "pg";
import { certain, isNetworkError, Outage } from "./errors.ts";
import { fly, type Statement } from "./flight.ts";
import { type Sql, sql, together } from "./sql.ts";
import type { Instant } from "./time.ts";

/** What runs a statement: a transaction, or the pool. */
export interface Queryable {
  query<Row>(statement: Sql): Promise<Row[]>;
}

export interface PostgresOptions {
  connections?: number;
  /** The longest wait for one statement, or 0 for none. */
  timeoutMs?: number;
}

/**
 * - `snapshot`: read-only, and every statement sees the same state.
 * - `prepared`: for the few statements that run all day and reach their rows by key. They are planned once per
 *   connection, in a way that stays right when a table that was empty grows.
 */
export type Mode = "default" | "snapshot" | "prepared";

/** A frozen process loses its locks after this long. */
const ABANDONED_MS = 4000;
/** Longer than ABANDONED_MS, so that a statement outwaits a frozen holder of its lock. */
const STATEMENT_MS = 8000;
/** This also bounds the wait for a free connection. */
const CONNECT_MS = 3000;

/** Lost connections, deadlocks, time-outs, exhausted resources, shutdowns, and a server that is now a standby. */
const PASSING_FAULT = /^(08|40|53|57|58|55P03|25P03|25006)/;
/** pg gives its own errors for a lost or silent connection no code, so their messages are all there is to go by. */
const LOST_CONNECTION = /^(Connection terminated|Query read timeout|Client (has encountered a connection|was closed))/;

const KEYED_PLANS = {
  plan_cache_mode: "force_generic_plan",
  enable_seqscan: "off",
  enable_bitmapscan: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
};

/** The statements that open a transaction. Settings are made for each one, so that they hold behind a pooler too. */
function opening(mode: Mode, timeoutMs: number): Statement[] {
  const settings = Object.entries({
    statement_timeout: timeoutMs,
    idle_in_transaction_session_timeout: ABANDONED_MS,
    tcp_user_timeout: ABANDONED_MS,
    datestyle: "iso",
    extra_float_digits: 1,
    jit: "off",
    ...(mode === "prepared" && KEYED_PLANS),
  }).map(([name, value]) => `set_config('${name}', '${value}', true)`);
  const durable = `case when current_setting('synchronous_commit') <> 'remote_apply'
    then set_config('synchronous_commit', 'on', true) end`;
  return [
    `begin isolation level ${mode === "snapshot" ? "repeatable read read only" : "read committed"}`,
    `select concat(${settings}, ${durable})`,
  ].map((text) => ({ text, prepared: true }));
}

export class Postgres implements Queryable {
  readonly #pool: pg.Pool;
  readonly #openings: Record<Mode, Statement[]>;

  constructor(url: string, { connections = 10, timeoutMs = STATEMENT_MS }: PostgresOptions = {}) {
    const types = new pg.TypeOverrides();
    const parseTime = pg.types.getTypeParser(pg.types.builtins.TIMESTAMPTZ);
    types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, (text) => parseTime(text).toISOString());
    this.#pool = new pg.Pool({
      connectionString: url,
      application_name: "firmquote",
      max: connections,
      types,
      idleTimeoutMillis: 60_000,
      connectionTimeoutMillis: CONNECT_MS,
      // A frozen server enforces no time-out of its own.
      query_timeout: timeoutMs * 1.1,
    });
    // A lost connection is reported by the statement that meets it. Unheard, these events would end the process.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
    this.#openings = {
      default: opening("default", timeoutMs),
      snapshot: opening("snapshot", timeoutMs),
      prepared: opening("prepared", timeoutMs),
    };
  }

  /** Commits if `work` returns and rolls back if it throws. A fault that may pass is thrown as an `Outage`. */
  async transaction<T>(work: (tx: Transaction) => Promise<T>, mode: Mode = "default"): Promise<T> {
    const client = await this.#pool.connect().catch((error) => {
      throw new Outage("Postgres", error);
    });
    const tx = new Transaction(client, mode, this.#openings[mode]);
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
  query<Row>(statement: Sql, mode?: Mode): Promise<Row[]> {
    return this.transaction(async (tx) => (await Promise.all([tx.query<Row>(statement), tx.commit()]))[0], mode);
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}

/** Statements that are started together travel together, and run one after another in that order. */
export class Transaction implements Queryable {
  readonly #boarding: Statement[] = [];
  /** The last flight. Once one has failed, no other leaves, and all statements after it fail with its error. */
  #flown: Promise<object[][]> = Promise.resolve([]);
  #committed: Promise<unknown> | undefined;

  constructor(
    private readonly client: pg.PoolClient,
    private readonly mode: Mode,
    opening: Statement[],
  ) {
    // They travel with the first statements of the work, if that starts at once.
    for (const statement of opening) this.#run(statement).catch(() => {});
  }

  query<Row>({ text, values }: Sql): Promise<Row[]> {
    return this.#run({ text, values, prepared: this.mode === "prepared" }) as Promise<Row[]>;
  }

  /** Runs writes as one statement. They must not depend on each other's effects. */
  async write(...writes: Sql[]): Promise<void> {
    if (writes.length > 0) await this.query(together(writes));
  }

  /** The database's time at this statement, not at the start of the transaction. */
  async now(): Promise<Instant> {
    const [row] = await this.query<{ now: Instant }>(sql`select date_trunc('milliseconds', clock_timestamp()) as now`);
    return certain(row).now;
  }

  /** Marks what `undo` goes back to. */
  async keep(): Promise<void> {
    await this.#run({ text: "savepoint kept" });
  }

  async undo(): Promise<void> {
    await this.#run({ text: "rollback to savepoint kept" });
  }

  /** Call this beside the last write, to free the locks a round trip sooner. */
  commit(): Promise<unknown> {
    this.#committed ??= this.#run({ text: "commit", prepared: true });
    return this.#committed;
  }

  /** Whether the connection is now fit for another transaction. */
  async rollBack(): Promise<boolean> {
    if ((await this.#flown.catch((error) => error)) instanceof Outage) return false;
    return this.client.query("rollback").then(
      () => true,
      () => false,
    );
  }

  #run(statement: Statement): Promise<object[]> {
    const seat = this.#boarding.push(statement) - 1;
    if (seat === 0) this.#flown = this.#flown.then(() => fly(this.client, this.#boarding.splice(0)).catch(classify));
    return this.#flown.then((results) => certain(results[seat]));
  }
}

/** Throws an `Outage` for a fault of the server or the connection, and anything else, such as a bug, as it is. */
function classify(error: unknown): never {
  throw isOutage(error) ? new Outage("Postgres", error) : error;
}

function isOutage(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) {
    // Postgres uses this connection code for a wrong number of parameters too. A pooler's errors name no routine.
    if (error.code === "08P01" && error.routine === "exec_bind_message") return false;
    return PASSING_FAULT.test(error.code ?? "");
  }
  return isNetworkError(error) || (error instanceof Error && LOST_CONNECTION.test(error.message));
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
export function endAbandonedSessions(db: Queryable): Promise<unknown> {
  return db.query(sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and usename = current_user and application_name = 'firmquote'
      and state = 'active' and wait_event in ('ClientRead', 'ClientWrite') and backend_xid is not null
      and state_change < clock_timestamp() - ${ABANDONED_MS} * interval '1 ms'`);
}

export const isUniqueViolation = (error: unknown) => error instanceof pg.DatabaseError && error.code === "23505";
