import { test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deploy, patient } from "../../support/shared.ts";
import { failedJobs, untilDecided } from "../outages/proxied.ts";
import { asOps, detailOf, metricsOf } from "./support.ts";

async function start({ onTestFinished }, options) {
  const deployment = await deploy({ timings: patient({ alarmRestMs: 200 }), ...options });
  onTestFinished(() => deployment.close());
  const [partner, prefix] = [await deployment.counterparty(), await deployment.prefix()];
  return { deployment, partner, prefix, redis: deployment.redis, alarm: () => detailOf(deployment, "internal_errors") };
}

const loggedCauses = (running) => running.logs().flatMap(({ err }) => (err?.stack ? err.message : []));

test("a Lua error on an edge is logged and raises the alarm, and decided accepts are answered", async (context) => {
  const { expect } = context;
  const { deployment, partner, prefix, redis, alarm } = await start(context);
  const [decided, fresh] = await deployment.quotes(partner, 2);
  const first = await partner.accept(decided);
  await deployment.settled();
  await redis.set(`${prefix}:pending`, "not a hash");

  expect((await partner.accept(fresh)).status).toBe(503);
  expect((await partner.accept(decided)).text).toBe(first.text);
  await expect.poll(alarm).toContain("WRONGTYPE");
  expect(loggedCauses(deployment.edges[0]).join()).toContain("WRONGTYPE");
  expect((await metricsOf(deployment))['firmquote_attempts_total{kind="internal_error"}']).toBe(2);

  await redis.del(`${prefix}:pending`);
  expect((await partner.accept(fresh)).body.status).toBe("accepted");
  expect(await redis.pttl(`${prefix}:internal-error`)).toBeGreaterThan(0);
  // More than once, since the edge may not have passed its latest error on yet.
  await expect.poll(() => redis.del(`${prefix}:internal-error`).then(alarm)).toBeUndefined();
});

test("a Lua error on a worker is logged and raises the alarm, and the worker goes on", async (context) => {
  const { expect } = context;
  const { deployment, partner, prefix, redis, alarm } = await start(context);
  await redis.set(`${prefix}:leases`, "not a hash");
  await redis.set(`${prefix}:workers`, "not a sorted set");
  const quote = await deployment.quote(partner);
  expect((await partner.accept(quote, { wait: 0 })).status).toBe(202);
  await expect.poll(() => loggedCauses(deployment.workers[0]).join()).toContain("WRONGTYPE");
  await deployment.edges[0].kill();
  await expect.poll(() => redis.get(`${prefix}:internal-error`)).toMatch(/heartbeat failed|deciding accepts/);

  await redis.del(`${prefix}:leases`, `${prefix}:workers`);
  await deployment.startEdge();
  await expect.poll(alarm).toContain("WRONGTYPE");
  expect((await partner.poll(quote, { wait: 30 })).body.status).toBe("accepted");
});

test("a row that cannot be parsed is a 500 with a log line and the alarm, and /ops still opens", async (context) => {
  const { expect } = context;
  const { deployment, partner, alarm } = await start(context, { workers: 0 });
  const quote = await deployment.quote(partner);
  await deployment.sql("update quotes set created_at = 'infinity'");

  expect((await deployment.desk.get(`/v1/quotes/${quote.id}`)).status).toBe(500);
  await expect.poll(alarm).toContain("toISOString");
  expect(loggedCauses(deployment.edges[0]).join()).toContain("toISOString");
  expect((await asOps(deployment, "GET", `/ops?q=${quote.id}`)).text).toContain("internal_errors");
});

test("an unreadable record hurts only itself, is shown, and can be deleted and sent again", async (context) => {
  const { expect } = context;
  const { deployment, partner, prefix, redis, alarm } = await start(context, { workers: 0 });
  const quotes = await deployment.quotes(partner, 5);
  await ok(partner.acceptBatch(quotes, { wait: 0 }));
  const [garbled, timeless, ...others] = quotes;
  await redis.hset(`${prefix}:pending`, garbled.id, "rubbish");
  await redis.hset(`${prefix}:pending`, timeless.id, `x${await redis.hget(`${prefix}:pending`, timeless.id)}`);
  await deployment.startWorker();

  await untilDecided(deployment, others);
  await expect.poll(alarm).toMatch(/The record in field .* cannot be read/);
  const stuck = async () => (await failedJobs(deployment)).map(({ data }) => data.accepts[0].quoteId).sort();
  await expect.poll(stuck).toEqual([garbled.id, timeless.id]);
  expect((await asOps(deployment, "GET", `/ops?q=${garbled.id}`)).text).toMatch(/is stuck.*cannot be read/);

  await redis.hdel(`${prefix}:pending`, garbled.id, timeless.id);
  expect((await partner.accept(garbled)).body.status).toBe("accepted");
  await expect.poll(async () => (await metricsOf(deployment)).firmquote_backlog).toBe(0);
});
