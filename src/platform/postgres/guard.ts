import { assertDefined, Outage } from "../errors.ts";
import { every, type Running } from "../every.ts";
import { noteUnlessOutage } from "../internal-errors.ts";
import type { Log } from "../log.ts";
import type { Instant } from "../time.ts";
import { type Entries, type WitnessStore, witnessesIn } from "../witness-store.ts";
import { notAbandonedAt } from "./abandoned.ts";
import { isRewound, isUndefined, isUnfit, Rewound, SchemaTooNew, Unfit } from "./errors.ts";
import { Postgres, type ServerGuard } from "./pool.ts";
import { sql } from "./sql.ts";
import { reading } from "./statement.ts";
import type { GuardSteps } from "./transaction.ts";
import { PRUNE_WITNESSES, Witnesses } from "./witnesses.ts";

export const PROBE_REST_MS = 500;
/** A server that takes longer over a probe, or a standby that takes longer to confirm a commit, counts as down. */
const PROBE_MS = 3000;
const PRUNE_EVERY_MS = 3_600_000;

/**
 * Throws if commits are waiting for a synchronous standby. No time-out ends that wait, and ending the session would
 * show a commit that the standby lacks. All that can be done is to send no more.
 */
export const STANDBY_ANSWERS = reading(
  sql`select from pg_stat_activity
    where wait_event = 'SyncRep' and query = 'commit'
      and query_start < clock_timestamp() - ${PROBE_MS} * interval '1 ms' limit 1`,
  (waiting) => {
    if (waiting.length > 0) throw new Outage("Postgres", new Unfit("commits are waiting for a synchronous standby"));
  },
);

/** It fails on a backup that is too old to have the function with which transactions start. */
const SERVER_RUN = reading(
  sql`select server_run() as run, 'check_books(uuid, text, text[], text)'::regprocedure`,
  ([row]: { run: string }[]) => assertDefined(row).run,
);

/** The process that a guard serves. */
export interface Member {
  deploymentId: string;
  /** The name of its release's last migration. */
  lastMigration: string;
  /** What the process must do before it first serves the database, however late that is found fit. */
  join(postgres: Postgres): Promise<void>;
  /** A breaking migration has run while the process was frozen, cut off or starting. It can never serve again. */
  onSchemaTooNew(migration: string): void;
}

/**
 * Makes sure that Postgres is the one that we wrote to, and that it can still commit.
 *
 * Each transaction starts with `check_books`, which demands the witnesses that this process knows and the run of the
 * server that was admitted. Only a probe admits a run: it demands the witnesses of all processes, and commits a write.
 * A synchronous standby that has confirmed that write also has every commit from before the server's restart.
 */
export class Guard implements ServerGuard, Running {
  readonly #witnesses = new Witnesses(() => this.store.note(this.#witnesses.all));
  readonly #pools = new Set<Postgres>();
  /** The probes' own connection. */
  readonly #db: Postgres;
  #admittedRun = "";
  /** Why no transaction may start, from when a probe finds the server unfit until one succeeds. */
  #refusal: Outage | undefined;
  /** Something has failed since the last probe, so the address may lead elsewhere by now. */
  #inDoubt = false;
  /** When `firmquote restored` last ran on any copy of the database. It is kept in case Redis goes down. */
  #restoredAt: Instant | undefined;
  #hasJoined = false;
  #prunedAt = Number.NEGATIVE_INFINITY;
  #probes: Running | undefined;

  constructor(
    private readonly url: string,
    private readonly store: WitnessStore,
    private readonly member: Member,
  ) {
    this.#db = new Postgres(url, { connections: 1, timeoutMs: PROBE_MS });
  }

  /** Throws unless both stores answer. A rewound database lets the process start, so that it can raise the alarm. */
  async start(log: Log): Promise<void> {
    await this.#probe((error) => Promise.reject(error)).catch((error) => isRewound(error) || Promise.reject(error));
    // Without Redis, a process that is running goes by the witnesses that it has.
    this.#probes = every(PROBE_REST_MS, "checking Postgres", log, () => this.#probe(goWithout));
  }

  get rewound(): Outage | undefined {
    return isRewound(this.#refusal) ? this.#refusal : undefined;
  }

  watch(pool: Postgres): void {
    this.#pools.add(pool);
  }

  enter(): GuardSteps {
    if (this.#refusal) throw this.#refusal;
    return this.#checksFor(this.#admittedRun);
  }

  async close(): Promise<void> {
    const stopped = this.#probes?.close();
    await this.#db.disconnect();
    await stopped;
    await this.#db.close();
  }

  #checksFor(run: string): GuardSteps {
    const known = this.#witnesses.all;
    return {
      first: sql`check_books(${this.member.deploymentId}, ${run}, ${known}, ${this.member.lastMigration})`,
      last: () => this.#witnesses.leave(known),
      onRefused: () => {
        this.#inDoubt = true;
      },
    };
  }

  async #probe(onRedisFailure: (error: unknown) => Promise<never> | undefined): Promise<void> {
    let superseded: Entries = {};
    try {
      const run = await this.#findRun();
      if (run !== this.#admittedRun) {
        this.#restoredAt = (await this.store.lastRestore().catch(onRedisFailure)) ?? this.#restoredAt;
        if (this.#restoredAt) await this.#db.run(notAbandonedAt(this.#restoredAt));
      }
      // Read after the run was found, so these cover what any process had committed on the server before it.
      const entries = (await this.store.read().catch(onRedisFailure)) ?? {};
      for (const witness of witnessesIn(entries)) this.#witnesses.add(witness);
      await this.#commitOn(run);
      if (!this.#hasJoined) await this.#joinOn(run);
      [this.#admittedRun, this.#refusal, superseded] = [run, undefined, entries];
    } catch (error) {
      this.#inDoubt = true;
      if (isUnfit(error)) {
        this.#refusal = error;
        this.#disconnectPools();
        if (error.cause instanceof SchemaTooNew) this.member.onSchemaTooNew(error.cause.migration);
      }
      throw error;
    } finally {
      // Also after a failure, so that a Redis that was emptied gets back the witness that the database lacks.
      const ours = this.#witnesses.all;
      if (ours.length > 0) await this.store.save(ours, superseded).catch(goWithout);
    }
  }

  async #findRun(): Promise<string> {
    if (this.#inDoubt) await this.#db.disconnect();
    this.#inDoubt = false;
    const [run] = await this.#db
      .transaction((tx) => tx.commit(SERVER_RUN, STANDBY_ANSWERS))
      .catch((error) => {
        throw isUndefined(error) ? new Outage("Postgres", new Rewound("it lacks firmquote's latest tables")) : error;
      });
    // Those connections may be to a server that has gone silent. Each would wait out its own time-out.
    if (run !== this.#admittedRun) await this.#disconnectPools();
    return run;
  }

  async #commitOn(run: string): Promise<void> {
    const prune = performance.now() - this.#prunedAt > PRUNE_EVERY_MS;
    // Asking for the transaction's id makes it count as a write, so it leaves a witness.
    const steps = [sql`select pg_current_xact_id()`, ...(prune ? [PRUNE_WITNESSES] : [])];
    await this.#db.transaction((tx) => tx.commit(...steps), "default", { checks: this.#checksFor(run) });
    if (prune) this.#prunedAt = performance.now();
  }

  /** On a connection of its own, since the process's pools are still refused. */
  async #joinOn(run: string): Promise<void> {
    const admitted = { enter: () => this.#checksFor(run), watch() {}, rewound: undefined };
    const postgres = new Postgres(this.url, { connections: 1 }, admitted);
    await this.member.join(postgres).finally(() => postgres.close());
    this.#hasJoined = true;
  }

  #disconnectPools(): Promise<unknown> {
    return Promise.all([...this.#pools].map((pool) => pool.disconnect()));
  }
}

function goWithout(error: unknown): undefined {
  noteUnlessOutage("witnesses cannot be shared", error);
}
