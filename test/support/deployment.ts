import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import pg from "pg";
import { createKeyByCommand } from "../../src/commands/keys/create.ts";
import { withPostgres } from "../../src/platform/postgres/pool.ts";
import { Caller, ok } from "./caller.ts";
import { runCli, startProcess } from "./processes.ts";

export const TERMS = { instrument: "EUR/USD", side: "buy", quantity: "10", price: "1", currency: "USD" };

/** Real edges and workers on a migrated database, with a desk and ops to call them. */
export class Deployment {
  edges = [];
  workers = [];
  #counterparties = 0;
  #redis;

  /**
   * The processes get `env` on top of the two URLs, so it can lead them through proxies. For `programs` and `timings`,
   * see `startProcess`.
   */
  static async start({ databaseUrl, redisUrl, edges = 1, workers = 1, env = {}, programs, timings }) {
    const deployment = new Deployment(databaseUrl, redisUrl, env, { programs, timings });
    await withPostgres(databaseUrl, async (postgres) => {
      for (const role of ["desk", "ops"]) {
        const { id, secret } = await createKeyByCommand(postgres, { role });
        deployment[role] = deployment.caller(secret, { keyId: id });
      }
    });
    const starts = await Promise.allSettled([
      ...Array.from({ length: edges }, () => deployment.startEdge()),
      ...Array.from({ length: workers }, () => deployment.startWorker()),
    ]);
    const failed = starts.find(({ status }) => status === "rejected");
    if (!failed) return deployment;
    await deployment.close();
    throw failed.reason;
  }

  constructor(databaseUrl, redisUrl, env, launch = {}) {
    Object.assign(this, { databaseUrl, redisUrl, launch });
    const secret = randomBytes(32).toString("hex");
    this.env = { DATABASE_URL: databaseUrl, REDIS_URL: redisUrl, FIRMQUOTE_SECRET: secret, PORT: "0", ...env };
    this.pool = new pg.Pool({ connectionString: databaseUrl, max: 5 });
    this.pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  /** The first edge that is alive. */
  get url() {
    return this.edges.find((edge) => edge.alive())?.url;
  }

  get redis() {
    this.#redis ??= new Redis(this.redisUrl, { retryStrategy: () => 100, maxRetriesPerRequest: null }).on(
      "error",
      () => {},
    );
    return this.#redis;
  }

  async startEdge(env = {}, launch = {}) {
    const edge = await startProcess("edge", { ...this.env, ...env }, { ...this.launch, ...launch });
    this.edges.push(edge);
    return edge;
  }

  async startWorker(env = {}, launch = {}) {
    const worker = await startProcess("worker", { ...this.env, ...env }, { ...this.launch, ...launch });
    this.workers.push(worker);
    return worker;
  }

  killWorkers = () => Promise.all(this.workers.map((worker) => worker.kill()));

  cli = (...args) => runCli(args, this.env, undefined, this.launch.programs);

  caller = (secret, fields) => new Caller(() => this.url, secret, fields);

  sql = async (text, ...values) => (await this.pool.query(text, values)).rows;

  /** `from` is a table, and perhaps a `where`. */
  count = async (from, ...values) => Number((await this.sql(`select count(*) from ${from}`, ...values))[0].count);

  /** What this deployment's Redis keys start with. */
  async prefix() {
    const [{ id, name }] = await this.sql("select id, current_database() as name from deployment");
    return `{firmquote-${name}-${id.slice(0, 8)}}`;
  }

  /** An answer goes out a moment before its record is cleared. This waits for that. */
  async settled() {
    const pending = `${await this.prefix()}:pending`;
    while (await this.count("outcomes where quote_id = any($1)", await this.redis.hkeys(pending))) await sleep(5);
  }

  /** A new counterparty, as a caller with an `id` and a `keyId`. */
  async counterparty({ id = `partner-${++this.#counterparties}`, ...fields } = {}) {
    await ok(this.desk.put(`/v1/counterparties/${id}`, { name: id, creditLimits: "unlimited", ...fields }));
    return this.newKey(id);
  }

  async newKey(counterpartyId, scopes) {
    const key = await ok(this.desk.post("/v1/keys", { role: "counterparty", counterpartyId, scopes }));
    return this.caller(key.secret, { id: counterpartyId, keyId: key.id });
  }

  quote = (owner, terms) => ok(this.desk.post("/v1/quotes", termsFor(owner, terms)));

  async quotes(owner, count, terms) {
    const all = [];
    while (all.length < count) {
      const quotes = Array(Math.min(1000, count - all.length)).fill(termsFor(owner, terms));
      all.push(...(await ok(this.desk.post("/v1/quotes/batch", { quotes }))).quotes);
    }
    return all;
  }

  /** Issues a quote, accepts it, and gives the trade. */
  trade = async (owner, terms) => (await ok(owner.accept(await this.quote(owner, terms)))).trade;

  async close() {
    await Promise.all([...this.edges, ...this.workers].map((running) => running.kill()));
    this.#redis?.disconnect();
    await this.pool.end();
  }
}

export const termsFor = (owner, terms = {}) => ({
  counterpartyId: owner.id,
  ...TERMS,
  ...(terms.expiresAt ? {} : { ttlSeconds: 3600 }),
  ...terms,
});
