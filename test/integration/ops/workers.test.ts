import { pathToFileURL } from "node:url";
import { test, vi } from "vitest";
import { ok } from "../../support/caller.ts";
import { deploy } from "../../support/shared.ts";
import { alarmsOf, asOps, detailOf, IN_TIME, metricsOf, preload, raised, startReceiver } from "./support.ts";

// Each test waits out the real thresholds, some of them twice.
vi.setConfig({ testTimeout: 120_000 });

const BOTH = ["no_workers", "accepts_stalled"];

test.concurrent("killing the workers raises alarms everywhere, with one notice from two edges", async (context) => {
  const { expect, onTestFinished } = context;
  const receiver = await startReceiver();
  const deployment = await deploy({ edges: 2, env: { FIRMQUOTE_ALARM_URL: receiver.url } });
  onTestFinished(() => deployment.close().then(receiver.close));
  const [first, second] = deployment.edges;
  const acme = await deployment.counterparty();
  await deployment.trade(acme);
  await deployment.settled();
  expect(await raised(deployment)).toEqual([]);

  await deployment.killWorkers();
  const quote = await deployment.quote(acme);
  expect((await acme.accept(quote, { wait: 0 })).status).toBe(202);
  const seen = () => Promise.all([first, second].map((edge) => raised(deployment, edge)));
  await expect.poll(seen, IN_TIME).toEqual([BOTH, BOTH]);
  await expect.poll(() => receiver.notices.length).toBe(2);

  const [alarm] = await alarmsOf(deployment);
  const notice = receiver.notices.find(({ name }) => name === "no_workers");
  expect(notice).toEqual({
    ...alarm,
    since: notice.since,
    state: "raised",
    text: expect.stringContaining(alarm.action),
  });
  for (const edge of [first, second]) {
    await expect.poll(async () => (await alarmsOf(deployment, edge))[0].since).toBe(notice.since);
  }
  expect((await asOps(deployment, "GET", "/ops")).text).toContain("No worker is running.");
  const metrics = await metricsOf(deployment);
  expect(metrics).toMatchObject({
    'firmquote_alarm{name="no_workers"}': 1,
    firmquote_workers: 0,
    firmquote_backlog: 1,
  });
  expect(metrics.firmquote_backlog_oldest_seconds).toBeGreaterThan(10);

  await deployment.startWorker();
  await expect.poll(seen).toEqual([[], []]);
  await expect.poll(() => BOTH.map(receiver.heard)).toEqual(BOTH.map(() => ["raised", "cleared"]));
  expect((await asOps(deployment, "GET", "/ops")).text).toContain("<h2>No alarms</h2>");
  expect(await metricsOf(deployment)).toMatchObject({ 'firmquote_alarm{name="no_workers"}': 0, firmquote_backlog: 0 });
});

test.concurrent("a frozen worker raises both, and a paused queue one", async ({ expect, onTestFinished }) => {
  const deployment = await deploy();
  onTestFinished(() => deployment.close());
  const acme = await deployment.counterparty();
  const [quote, next] = await deployment.quotes(acme, 2);

  deployment.workers[0].signal("SIGSTOP");
  await acme.accept(quote, { wait: 0 });
  await expect.poll(() => raised(deployment), IN_TIME).toEqual(BOTH);
  deployment.workers[0].signal("SIGCONT");
  await expect.poll(() => raised(deployment)).toEqual([]);

  await ok(asOps(deployment, "PUT", "/ops/queues/api/queues/accepts/pause"));
  expect((await acme.accept(next, { wait: 0 })).status).toBe(202);
  await expect.poll(() => detailOf(deployment, "accepts_stalled"), IN_TIME).toMatch(/paused. 1 accept waiting/);
  expect(await raised(deployment)).toEqual(["accepts_stalled"]);
  await ok(asOps(deployment, "PUT", "/ops/queues/api/queues/accepts/resume"));
  expect((await acme.poll(next, { wait: 30 })).body.status).toBe("accepted");
  await expect.poll(() => raised(deployment)).toEqual([]);
});

test.concurrent("a worker that beats and sweeps, but takes no jobs", async ({ expect, onTestFinished }) => {
  const deployment = await deploy({ workers: 0 });
  onTestFinished(() => deployment.close());
  const bullmq = pathToFileURL("node_modules/bullmq/dist/cjs/index.js");
  await deployment.startWorker(preload(`import b from "${bullmq}"; b.Worker.prototype.run = async () => {};`));
  const acme = await deployment.counterparty();

  const [answer] = await Promise.all([
    deployment.quote(acme).then(acme.accept.bind(acme)),
    expect.poll(() => detailOf(deployment, "no_workers"), IN_TIME).toBe("No worker takes jobs, with 1 worker alive."),
  ]);
  expect(answer.body.status).toBe("accepted");
  expect(await detailOf(deployment, "accepts_stalled")).toMatch(/^No job was taken/);
  await deployment.startWorker();
  await expect.poll(() => raised(deployment)).toEqual([]);
});
