import { inject, test } from "vitest";
import { startProxy } from "../../support/proxy.ts";
import { newDatabase } from "../../support/shared.ts";
import { startStores } from "../../support/stores.ts";
import {
  asOps,
  deployWithQuickAlarms,
  detailOf,
  IN_TIME,
  metricsOf,
  QUICK_ALARMS,
  raised,
  startReceiver,
} from "./support.ts";

/** Two edges, whose way to each store can be cut. The worker's cannot. */
async function deployBehindProxies({ onTestFinished }) {
  const [databaseUrl, { redisUrl }] = [await newDatabase(), inject("shared")];
  const [postgres, redis, receiver] = await Promise.all([
    startProxy(databaseUrl),
    startProxy(redisUrl),
    startReceiver(),
  ]);
  // Only the time-outs find a store that is frozen.
  const timings = { ...QUICK_ALARMS, alarmProbeMs: 2000 };
  const deployment = await deployWithQuickAlarms({ databaseUrl, edges: 0, timings });
  onTestFinished(() => deployment.close().then(() => Promise.all([postgres.close(), redis.close(), receiver.close()])));
  const env = { DATABASE_URL: postgres.url, REDIS_URL: redis.url, FIRMQUOTE_ALARM_URL: receiver.url };
  const edges = await Promise.all([deployment.startEdge(env), deployment.startEdge(env)]);
  const seen = () => Promise.all(edges.map((edge) => raised(deployment, edge)));
  const readiness = async () => {
    const { status, body } = await deployment.caller().get("/readyz");
    return { status, ...body };
  };
  return { deployment, postgres, redis, receiver, seen, readiness };
}

test.concurrent("each store in turn goes and comes back, and two edges give one notice of each", async (context) => {
  const { expect } = context;
  const { deployment, postgres, redis, receiver, seen, readiness } = await deployBehindProxies(context);
  const story = () => receiver.notices.map(({ name, state }) => `${name} ${state}`);

  postgres.freeze();
  await expect.poll(seen, IN_TIME).toEqual([["postgres_down"], ["postgres_down"]]);
  await expect.poll(story, IN_TIME).toEqual(["postgres_down raised"]);
  const [page, ready] = await Promise.all([asOps(deployment, "GET", "/ops?q=PO-1"), readiness()]);
  expect(page.text).toMatch(/Search again in a moment.*postgres_down.*there are no charts/s);
  expect(ready).toEqual({ status: 200, postgres: false, redis: true });
  postgres.heal();
  await expect.poll(seen).toEqual([[], []]);
  await expect.poll(story, IN_TIME).toHaveLength(2);

  redis.cut();
  await expect.poll(seen, IN_TIME).toEqual([["redis_down"], ["redis_down"]]);
  await expect.poll(story, IN_TIME).toHaveLength(3);
  expect((await asOps(deployment, "GET", "/ops")).text).toMatch(/redis_down.*Redis did not answer/s);
  const metrics = await metricsOf(deployment);
  expect(metrics['firmquote_alarm{name="redis_down"}']).toBe(1);
  expect(metrics).not.toHaveProperty("firmquote_backlog");
  redis.heal();
  await expect.poll(seen).toEqual([[], []]);
  await expect
    .poll(story, IN_TIME)
    .toEqual(["postgres_down raised", "postgres_down cleared", "redis_down raised", "redis_down cleared"]);
});

test.concurrent("with both stores gone, each edge gives notice by itself", async (context) => {
  const { expect } = context;
  const { deployment, postgres, redis, receiver, seen, readiness } = await deployBehindProxies(context);
  const BOTH = ["postgres_down", "redis_down"];

  postgres.cut();
  redis.cut();
  await expect.poll(() => BOTH.map(receiver.heard), IN_TIME).toEqual(BOTH.map(() => ["raised", "raised"]));
  expect(await seen()).toEqual([BOTH, BOTH]);
  expect(await readiness()).toEqual({ status: 503, postgres: false, redis: false });
  expect((await deployment.caller().get("/healthz")).status).toBe(200);
  postgres.heal();
  redis.heal();
  await expect.poll(() => BOTH.map((name) => receiver.heard(name).at(-1)), IN_TIME).toEqual(["cleared", "cleared"]);
});

test.concurrent("stores that answer but take no writes count as down", async ({ expect, onTestFinished }) => {
  const stores = await startStores();
  const deployment = await deployWithQuickAlarms({ databaseUrl: stores.postgres.url, redisUrl: stores.redis.url });
  onTestFinished(() => deployment.close().then(stores.close));
  async function setReadOnly(value) {
    await deployment.sql(`alter system set default_transaction_read_only = ${value}`);
    await deployment.sql("select pg_reload_conf()");
  }

  await deployment.redis.config("SET", "min-replicas-to-write", "1");
  await setReadOnly("on");
  await expect.poll(() => detailOf(deployment, "redis_down"), IN_TIME).toContain("NOREPLICAS");
  await expect.poll(() => detailOf(deployment, "postgres_down"), IN_TIME).toContain("read-only");
  await setReadOnly("off");

  await deployment.redis.config("SET", "min-replicas-to-write", "0");
  await deployment.redis.setrange("ballast", 40 * 2 ** 20, "x");
  const used = Number(/used_memory:(\d+)/.exec(await deployment.redis.info("memory"))[1]);
  await deployment.redis.config("SET", "maxmemory", Math.round(used / 0.9));
  await expect.poll(() => detailOf(deployment, "redis_down"), IN_TIME).toContain("80% of maxmemory");
  await deployment.redis.del("ballast");
  await expect.poll(() => raised(deployment), IN_TIME).toEqual([]);
});
