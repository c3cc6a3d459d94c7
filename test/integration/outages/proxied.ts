import { Queue } from "bullmq";
import { expect, vi } from "vitest";
import { startProxy } from "../../support/proxy.ts";
import { deployOn } from "../../support/shared.ts";
import { startStores } from "../../support/stores.ts";

/** How long the service may take to go on by itself, once what it needs is back. */
export const RECOVERY = { timeout: 10_000 };

/** A deployment on servers of its own, which its processes reach through proxies. */
export async function deployBehindProxies(options = {}) {
  const stores = await startStores();
  const [toPostgres, toRedis] = await Promise.all([startProxy(stores.postgres.url), startProxy(stores.redis.url)]);
  const deployment = await deployOn(stores, {
    env: { DATABASE_URL: toPostgres.url, REDIS_URL: toRedis.url },
    ...options,
  });
  async function close() {
    await deployment.close();
    await Promise.all([toPostgres.close(), toRedis.close(), stores.close()]);
  }
  return { deployment, stores, toPostgres, toRedis, close };
}

export async function failedJobs(deployment) {
  const queue = new Queue("accepts", { connection: deployment.redis, prefix: await deployment.prefix() });
  return queue.getFailed().finally(() => queue.close());
}

/** Waits for an outcome to be stored, without asking the service anything that might help it along. */
export async function untilDecided(deployment, quotes, deadline = RECOVERY) {
  const ids = quotes.map(({ id }) => id);
  const decided = () => deployment.count("outcomes where quote_id = any($1)", ids);
  await vi.waitFor(async () => expect(await decided()).toBe(ids.length), deadline);
}

export const tradesOf = (deployment, quote) => deployment.count("trades where quote_id = $1", quote.id);

/** Holds a counterparty's row, so that its accepts cannot be decided. It gives the release. */
export async function holdCreditLine(deployment, { id }) {
  const client = await deployment.pool.connect();
  await client.query("begin");
  await client.query("select from counterparties where id = $1 for no key update", [id]);
  return () => client.query("rollback").finally(() => client.release());
}
