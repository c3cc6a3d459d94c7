import { Socket } from "node:net";
import pg from "pg";
import { TIMINGS, WAITS } from "../bounds.ts";
import { Outage } from "../errors.ts";
import { isStatementMixUp } from "./errors.ts";
import type { LockedRows } from "./locked-rows.ts";
import { type Mode, type Opening, opening } from "./opening.ts";
import { type Sql, sql } from "./sql.ts";
import { allRows, type Queryable, type Statement } from "./statement.ts";
import { type GuardSteps, type Naming, Transaction } from "./transaction.ts";

export type { Mode };

export interface PostgresOptions {
  connections?: number;
  /** The longest wait for one statement, or 0 for none. */
  timeoutMs?: number;
  /** How long a transaction may stand idle before Postgres ends it. */
  abandonedMs?: number;
}

export interface TransactionOptions {
  /** The longest wait for one lock. By default, the statement timeout. */
  lockWaitMs?: number;
  lockedRows?: LockedRows;
  /** For the guard's own transactions. */
  checks?: GuardSteps;
}

/** Decides which server the pools of a process may use. `Guard` is the one that edges and workers have. */
export interface ServerGuard {
  /** Gives the checks for a transaction that is about to start, or throws an `Outage` if none may. */
  enter(): GuardSteps;
  /** Registers a pool, which the guard disconnects when its server becomes unfit. */
  watch(pool: Postgres): void;
  readonly rewound: Outage | undefined;
}

/** A snapshot may stream what it reads, so it must never be run again for a statement that a pooler has lost. */
const NAMING: Record<Mode, Naming> = { default: "frame", snapshot: "none", prepared: "all" };

/** pg corks its socket for each statement. This keeps it corked until the turn ends, so a pipeline is one write. */
class GatheringSocket extends Socket {
  override cork(): void {
    if (this.writableCorked === 0) {
      super.cork();
      process.nextTick(() => this.uncork());
    }
    super.cork();
  }
}

export class Postgres implements Queryable {
  readonly #pool: pg.Pool;
  readonly #openings = new Map<string, Opening>();
  readonly #sockets = new Set<Socket>();
  /** Until a pooler is seen to lose prepared statements, as PgBouncer before 1.21 does. */
  #namesWork = true;

  constructor(
    private readonly url: string,
    private readonly options: PostgresOptions = {},
    private readonly guard?: ServerGuard,
  ) {
    const { connections = 10, timeoutMs = TIMINGS.statementMs } = options;
    const types = new pg.TypeOverrides();
    const parseTime = pg.types.getTypeParser(pg.types.builtins.TIMESTAMPTZ);
    types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, (text) => parseTime(text).toISOString());
    this.#pool = new pg.Pool({
      connectionString: url,
      application_name: "firmquote",
      max: connections,
      types,
      pipeline: true,
      stream: () => this.#newSocket(),
      idleTimeoutMillis: 60_000,
      connectionTimeoutMillis: WAITS.connectMs,
      // A frozen server enforces no time-out of its own.
      query_timeout: timeoutMs * 1.1,
    });
    // A lost connection is reported by the statement that meets it. Unheard, these events would end the process.
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
    guard?.watch(this);
  }

  /** Other connections under the same guard, and by default the same limits. One pool cannot use up another's. */
  separatePool(options: PostgresOptions): Postgres {
    return new Postgres(this.url, { ...this.options, ...options }, this.guard);
  }

  /** What transactions fail with while the database is known to have lost commits. */
  get rewound(): Outage | undefined {
    return this.guard?.rewound;
  }

  /** For answers that need no transaction, and must not be given over a rewound database either. */
  assertNotRewound(): void {
    if (this.rewound) throw this.rewound;
  }

  /**
   * Commits if `work` returns and rolls back if it throws. A fault that may pass is thrown as an `Outage`. If a pooler
   * loses a prepared statement, nothing is committed and `work` is run again.
   */
  async transaction<T>(
    work: (tx: Transaction) => Promise<T>,
    mode: Mode = "default",
    options: TransactionOptions = {},
  ): Promise<T> {
    const { lockWaitMs = 0, lockedRows, checks = this.guard?.enter() } = options;
    const client = await this.#pool.connect().catch((error) => {
      throw new Outage("Postgres", error);
    });
    const naming = this.#namesWork ? NAMING[mode] : "none";
    const tx = new Transaction(client, naming, this.#opening(mode, lockWaitMs), checks, lockedRows);
    try {
      const result = await work(tx);
      await tx.commit();
      client.release();
      return result;
    } catch (error) {
      client.release(!(await tx.rollBack()));
      if (naming === "none" || !isStatementMixUp(error)) throw error;
    }
    this.#namesWork = false;
    return this.transaction(work, mode, options);
  }

  /** One statement in a transaction of its own, in one round trip. */
  run<Result>(statement: Statement<Result>, mode?: Mode): Promise<Result> {
    return this.transaction(async (tx) => (await tx.commit(statement))[0], mode);
  }

  query<Row>(statement: Sql, mode?: Mode): Promise<Row[]> {
    return this.run(allRows<Row>(statement), mode);
  }

  /** Ends every connection at once, even to a silent server. Transactions under way fail, and later ones reconnect. */
  async disconnect(): Promise<void> {
    await Promise.all([...this.#sockets].map((socket) => new Promise((done) => socket.once("close", done).destroy())));
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  #opening(mode: Mode, lockWaitMs: number): Opening {
    const { timeoutMs = TIMINGS.statementMs, abandonedMs = TIMINGS.abandonedMs } = this.options;
    const name = `${mode} ${lockWaitMs}`;
    const made = this.#openings.get(name) ?? opening(mode, { timeoutMs, lockWaitMs, abandonedMs });
    this.#openings.set(name, made);
    return made;
  }

  #newSocket(): Socket {
    const socket = new GatheringSocket();
    this.#sockets.add(socket);
    return socket.once("close", () => this.#sockets.delete(socket));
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
 * as active, so none of its time-outs would take their locks away. Ours are those that have read this deployment's
 * witnesses, whatever their `application_name`.
 */
export function endAbandonedSessions(db: Queryable, abandonedMs: number): Promise<unknown> {
  return db.query(sql`
    select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and usename = current_user
      and state = 'active' and wait_event in ('ClientRead', 'ClientWrite') and backend_xid is not null
      and state_change < clock_timestamp() - ${abandonedMs} * interval '1 ms'
      and pid = any(array(select pid from pg_locks where relation = 'witnesses'::regclass and mode = 'AccessShareLock'))`);
}
