import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { deploy, runCommand } from "../../support/shared.ts";
import { metricsOf, parseMetrics } from "./support.ts";

const deployment = await deploy({ env: { WORKER_PORT: "0" } });
afterAll(() => deployment.close());

const { url } = deployment.workers[0].logs().find(({ msg }) => msg === "worker is listening");
const fromWorker = (path) => deployment.caller().get(path, { edge: { url } });

function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync("promtool", args, { input, encoding: "utf8" });
  expect(status, error?.message ?? stdout + stderr).toBe(0);
}

test("accepts are counted by outcome and reason, on the worker and on the edge, and repeats apart", async () => {
  const acme = await deployment.counterparty({ creditLimits: { USD: "30" } });
  const quotes = await deployment.quotes(acme, 5);
  await ok(acme.acceptBatch(quotes));
  await deployment.settled();
  await ok(acme.acceptBatch(quotes.slice(0, 2)));
  // Once Redis has no copy of its result, a repeat goes through the queue.
  await ok(acme.accept(quotes[0]));

  const decisions = (prefix) => ({
    [`${prefix}_accepts_total{outcome="accepted",reason="none"}`]: 3,
    [`${prefix}_accepts_total{outcome="rejected",reason="credit_limit"}`]: 2,
    [`${prefix}_accepts_total{outcome="rejected",reason="expired"}`]: 0,
    [`${prefix}_decision_seconds_count`]: 5,
    [`${prefix}_decision_seconds_bucket{le="60"}`]: 5,
  });
  await expect
    .poll(async () => parseMetrics((await fromWorker("/metrics")).text))
    .toMatchObject(decisions("firmquote_worker"));
  await expect.poll(() => metricsOf(deployment)).toMatchObject(decisions("firmquote"));
  async function repeats() {
    const metrics = await metricsOf(deployment);
    return metrics['firmquote_attempts_total{kind="repeat"}'] + metrics.firmquote_late_repeats_total;
  }
  await expect.poll(repeats).toBe(3);
  const metrics = await metricsOf(deployment);
  expect(metrics).toMatchObject({ firmquote_intake_pack_size_sum: 8, firmquote_intake_pack_size_count: 3 });
  expect(metrics.firmquote_transaction_pack_size_sum).toBeGreaterThanOrEqual(6);
  expect(metrics.firmquote_decision_seconds_sum).toBeGreaterThan(0);
});

test("more counterparties and instruments make no more series", async () => {
  const series = async () => Object.keys(await metricsOf(deployment)).filter((name) => name.startsWith("firmquote"));
  await expect.poll(series).toContain("firmquote_webhook_lag_seconds");
  const before = await series();
  await deployment.trade(await deployment.counterparty(), { instrument: "GBP/JPY" });
  expect(await series()).toEqual(before);
});

test("the edge's metrics are for ops alone", async () => {
  expect((await deployment.caller().get("/metrics")).status).toBe(401);
  expect((await deployment.desk.get("/metrics")).status).toBe(403);
});

test("a worker says that it lives and is ready, and another cannot have its port", async () => {
  expect((await fromWorker("/healthz")).status).toBe(200);
  expect(await fromWorker("/readyz")).toMatchObject({ status: 200, body: { postgres: true, redis: true } });
  const second = await runCommand(["worker"], { ...deployment.env, WORKER_PORT: new URL(url).port });
  expect(second).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^firmquote: Cannot listen.*WORKER_PORT.\n$/),
  });
});

test("promtool passes the metrics and the alert rules, which name only metrics that exist", async () => {
  const { text } = await deployment.ops.get("/metrics");
  promtool(["check", "metrics"], text);
  promtool(["check", "metrics"], (await fromWorker("/metrics")).text);
  promtool(["check", "rules", "deploy/alerts.yml"]);
  promtool(["test", "rules", "test/integration/ops/alerts.test.yml"]);
  for (const name of readFileSync("deploy/alerts.yml", "utf8").match(/firmquote_\w+/g)) {
    expect(text).toMatch(new RegExp(`^${name}[{ ]`, "m"));
  }
});

test("the totals outlive the worker that made them", async () => {
  await deployment.trade(await deployment.counterparty());
  expect(await deployment.workers[0].stop()).toBe(0);
  const accepted = (await metricsOf(deployment))['firmquote_accepts_total{outcome="accepted",reason="none"}'];
  expect(accepted).toBe(await deployment.count("trades"));
});
