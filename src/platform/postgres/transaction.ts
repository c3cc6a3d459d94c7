import type pg from "pg";
import { Outage } from "../errors.ts";
import { callbacksOf } from "./after-commit.ts";
import { classify, isLockTimeout, isStatementMixUp } from "./errors.ts";
import type { LockedRows } from "./locked-rows.ts";
import type { Opening } from "./opening.ts";
import { type Sql, sql, together } from "./sql.ts";
import type { Queryable, Statement } from "./statement.ts";
import { StatementNames } from "./statement-names.ts";

type Step = Statement<unknown> | Sql;
type Results<Steps> = { [I in keyof Steps]: Steps[I] extends Statement<infer Result> ? Result : unknown[] };

/** What a guard adds to a transaction. Both travel with its other statements, so neither costs a round trip. */
export interface GuardSteps {
  /** An expression that fails the transaction, before any of its own statements, if this server must not be used. */
  first: Sql;
  onRefused(): void;
  /** Runs just before the commit. Its result is read once that has succeeded. */
  last(): Statement<void>;
}

/** Which statements are sent by name, so that the connection keeps their plans. `frame` is the first and the last. */
export type Naming = "all" | "frame" | "none";

const namesByClient = new WeakMap<pg.PoolClient, StatementNames>();

/**
 * One transaction on a connection in pg's pipeline mode: each statement is sent at once, without waiting for the
 * answer to the one before, and Postgres runs them in that order. Once one has failed, all later ones fail with its
 * error.
 */
export class Transaction implements Queryable {
  readonly #afterCommit: (() => void)[] = [];
  readonly #names: StatementNames;
  #failure: unknown;
  #committed: Promise<unknown> | undefined;

  constructor(
    private readonly client: pg.PoolClient,
    private readonly naming: Naming,
    { begin, settings }: Opening,
    private readonly checks?: GuardSteps,
    /** Given where this transaction is not to wait for a row that is known to be locked. */
    readonly lockedRows?: LockedRows,
  ) {
    this.#names = namesByClient.get(client) ?? new StatementNames();
    namesByClient.set(client, this.#names);
    this.#sendAhead({ text: begin });
    const first = checks ? sql`select ${settings}, ${checks.first}` : sql`select ${settings}`;
    this.#sendAhead(this.#configOf(first, naming !== "none"), (error) => this.#refused(error));
  }

  async query<Row>(statement: Sql): Promise<Row[]> {
    return this.#send(this.#configOf(statement));
  }

  async run<Result>({ sql, read, locks }: Statement<Result>): Promise<Result> {
    if (locks) this.lockedRows?.assertFree(locks);
    return read(await this.#send(this.#configOf(sql), (error) => classify(error, locks)));
  }

  /** Runs statements in the order given, in one round trip, and gives the result of each. */
  async pipeline<const Steps extends Step[]>(...steps: Steps): Promise<Results<Steps>> {
    // Checked before any statement is sent, so that none runs without the locks of the steps before it.
    for (const step of steps) if ("read" in step && step.locks) this.lockedRows?.assertFree(step.locks);
    return Promise.all(steps.map((step) => ("read" in step ? this.run(step) : this.query(step)))) as Results<Steps>;
  }

  /**
   * Sends writes as one statement, so they must not depend on each other's effects. It does not wait: if they fail,
   * so does the next statement or the commit.
   */
  write(...writes: Sql[]): void {
    this.#afterCommit.push(...callbacksOf(writes));
    if (writes.length > 0) this.#sendAhead(this.#configOf(together(writes)));
  }

  savepoint(): void {
    this.#sendAhead({ text: "savepoint latest" });
  }

  async rollbackToSavepoint(): Promise<void> {
    await this.#send({ text: "rollback to savepoint latest" });
  }

  /** Commits, in one round trip with any last statements. */
  async commit<const Steps extends Step[]>(...steps: Steps): Promise<Results<Steps>> {
    const results = this.pipeline(...steps);
    this.#committed ??= this.#finish();
    const [answers] = await Promise.all([results, this.#committed]);
    for (const callback of this.#afterCommit.splice(0)) callback();
    return answers;
  }

  /** Says whether the connection is now fit for another transaction. */
  async rollBack(): Promise<boolean> {
    if (this.#failure instanceof Outage && !isLockTimeout(this.#failure)) return false;
    return this.client.query("rollback").then(
      () => true,
      () => false,
    );
  }

  async #finish(): Promise<void> {
    const last = this.checks?.last();
    const answer = last && this.#send(this.#configOf(last.sql, this.naming !== "none"));
    const [rows = []] = await Promise.all([answer, this.#send({ text: "commit" })]);
    last?.read(rows);
  }

  /** However the check failed, even for want of its own table, the fault is the server's and not the caller's. */
  #refused(error: unknown): unknown {
    const failure = classify(error);
    if (!this.checks || isStatementMixUp(error)) return failure;
    this.checks.onRefused();
    return failure instanceof Outage ? failure : new Outage("Postgres", error);
  }

  #configOf({ text, values }: Sql, named = this.naming === "all"): pg.QueryConfig {
    return { text, values, name: named ? this.#names.nameFor(text) : undefined };
  }

  async #send(
    config: pg.QueryConfig,
    explain: (error: unknown) => unknown = classify,
  ): Promise<pg.QueryResult["rows"]> {
    if (this.#failure) throw this.#failure;
    try {
      // Moved out of pg's result, which lives until a full garbage collection, and would keep every row as long.
      const rows = (await this.client.query(config)).rows.splice(0);
      this.#names.succeeded(config.text, config.name);
      // After a failure, Postgres answers a commit with a quiet rollback.
      if (!this.#failure) return rows;
    } catch (error) {
      this.#names.failed(config.text, config.name);
      this.#failure ??= explain(error);
    }
    throw this.#failure;
  }

  #sendAhead(config: pg.QueryConfig, explain?: (error: unknown) => unknown): void {
    this.#send(config, explain).catch(() => {});
  }
}
