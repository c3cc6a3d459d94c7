import { hash } from "node:crypto";
import type pg from "pg";
import { Outage } from "../errors.ts";
import { classify, isLockTimeout } from "./errors.ts";
import type { Sql } from "./sql.ts";
import { together } from "./sql.ts";
import type { Queryable, Statement } from "./statement.ts";

type Step = Statement<unknown> | Sql;
type Results<Steps> = { [I in keyof Steps]: Steps[I] extends Statement<infer Result> ? Result : unknown[] };

/**
 * One transaction on a connection in pg's pipeline mode: each statement is sent at once, without waiting for the
 * answer to the one before, and Postgres runs them in that order. Once one has failed, all later ones fail with its
 * error.
 */
export class Transaction implements Queryable {
  #failure: unknown;
  #committed: Promise<unknown> | undefined;

  /** With `prepared`, the connection keeps the plan of each statement. */
  constructor(
    private readonly client: pg.PoolClient,
    private readonly prepared: boolean,
    { begin, settings }: { begin: string; settings: string },
  ) {
    this.#sendAhead({ text: begin });
    this.#sendAhead({ text: settings, name: nameOf(settings) });
  }

  async query<Row>(statement: Sql): Promise<Row[]> {
    return (await this.#send(this.#configOf(statement))).rows;
  }

  async run<Result>({ sql, read }: Statement<Result>): Promise<Result> {
    return read(await this.query(sql));
  }

  /** Runs statements in the order given, in one round trip, and gives the result of each. */
  async pipeline<const Steps extends Step[]>(...steps: Steps): Promise<Results<Steps>> {
    const answers = await Promise.all(steps.map((step) => this.query("read" in step ? step.sql : step)));
    return steps.map((step, i) => ("read" in step ? step.read(answers[i] ?? []) : answers[i])) as Results<Steps>;
  }

  /**
   * Sends writes as one statement, so they must not depend on each other's effects. It does not wait: if they fail,
   * so does the next statement or the commit.
   */
  write(...writes: Sql[]): void {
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
    this.#committed ??= this.#send({ text: "commit" });
    return (await Promise.all([results, this.#committed]))[0];
  }

  /** Says whether the connection is now fit for another transaction. */
  async rollBack(): Promise<boolean> {
    if (this.#failure instanceof Outage && !isLockTimeout(this.#failure)) return false;
    return this.client.query("rollback").then(
      () => true,
      () => false,
    );
  }

  #configOf({ text, values }: Sql): pg.QueryConfig {
    return { text, values, name: this.prepared ? nameOf(text) : undefined };
  }

  async #send(config: pg.QueryConfig): Promise<pg.QueryResult> {
    if (this.#failure) throw this.#failure;
    try {
      const result = await this.client.query(config);
      // After a failure, Postgres answers a commit with a quiet rollback.
      if (!this.#failure) return result;
    } catch (error) {
      this.#failure ??= classify(error);
    }
    throw this.#failure;
  }

  #sendAhead(config: pg.QueryConfig): void {
    this.#send(config).catch(() => {});
  }
}

/** A hash of the text, so that even behind a pooler a name can never mean other SQL. */
const nameOf = (text: string) => `firmquote_${hash("sha256", text, "base64url")}`;
