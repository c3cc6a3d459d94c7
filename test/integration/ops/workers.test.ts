import { pathToFileURL } from "node:url";
import { test } from "vitest";
import { ok } from "../../support/caller.ts";
import { BUILT } from "../../support/processes.ts";
import {
  alarmsOf,
  asOps,
  deployWithQuickAlarms,
  detailOf,
  IN_TIME,
  metricsOf,
  preload,
  QUICK_ALARMS,
  raised,
  startReceiver,
} from "./support.ts";

const BOTH = ["no_workers", "accepts_stalled"];

/** As time would. */
const forgetHeartbeats = async (deployment) => deployment.redis.del(`${await deployment.prefix()}:workers`);

test.concurrent("killing the workers raises alarms everywhere, with one notice from two edges", async (context) => {
  const { expect, onTestFinished } = context;
  const receiver = await startReceiver();
  const deployment = await deployWithQuickAlarms({ edges: 2, env: { FIRMQUOTE_ALARM_URL: receiver.url } });
  onTestFinished(() => deployment.close().then(receiver.close));
  const [first, second] = deployment.edges;
  const acme = await deployment.counterparty();
  await deployment.trade(acme);
  await deployment.settled();
  expect(await raised(deployment)).toEqual([]);

  await deployment.killWorkers();
  await forgetHeartbeats(deployment);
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
  expect(metrics.firmquote_backlog_oldest_seconds).toBeGreaterThan(QUICK_ALARMS.stalledMs / 1000);

  await deployment.startWorker();
  await expect.poll(seen).toEqual([[], []]);
  await expect.poll(() => BOTH.map(receiver.heard)).toEqual(BOTH.map(() => ["raised", "cleared"]));
  expect((await asOps(deployment, "GET", "/ops")).text).toContain("<h2>No alarms</h2>");
  expect(await metricsOf(deployment)).toMatchObject({ 'firmquote_alarm{name="no_workers"}': 0, firmquote_backlog: 0 });
});

test.concurrent("a frozen worker raises both, and a paused queue one", async ({ expect, onTestFinished }) => {
  const deployment = await deployWithQuickAlarms();
  onTestFinished(() => deployment.close());
  const acme = await deployment.counterparty();
  const [quote, next] = await deployment.quotes(acme, 2);

  deployment.workers[0].signal("SIGSTOP");
  await forgetHeartbeats(deployment);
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

test.concurrent("a withdrawal that cannot be applied is named by the alarm, until it is deleted", async (context) => {
  const { expect, onTestFinished } = context;
  const deployment = await deployWithQuickAlarms();
  onTestFinished(() => deployment.close());
  const [acme, other] = [await deployment.counterparty(), await deployment.counterparty()];
  const quote = await deployment.quote(acme);
  const key = `${await deployment.prefix()}:withdrawals`;
  const cover = { counterpartyId: acme.id, instrument: null };
  await deployment.redis.hset(key, "by-hand", JSON.stringify({ dueAt: 0, stamp: 1, receivedAt: Date.now(), cover }));

  expect((await acme.accept(quote, { wait: 0 })).status).toBe(202);
  await deployment.trade(other);
  const named = "the withdrawal by-hand arrived first";
  await expect.poll(() => detailOf(deployment, "accepts_stalled"), IN_TIME).toContain(named);
  expect((await asOps(deployment, "GET", `/ops?q=${quote.id}`)).text).toContain(`</time>, because <bdi>${named}`);
  expect((await ok(deployment.ops.get("/v1/withdrawals?status=pending"))).data).toMatchObject([
    { id: "by-hand", counterpartyId: acme.id, lastError: expect.stringContaining("request") },
  ]);

  await deployment.redis.hdel(key, "by-hand");
  expect((await acme.poll(quote, { wait: 30 })).body.status).toBe("accepted");
  await expect.poll(() => raised(deployment)).not.toContain("accepts_stalled");
});

test.concurrent("a worker that beats and sweeps, but takes no jobs", async ({ expect, onTestFinished }) => {
  const deployment = await deployWithQuickAlarms({ workers: 0 });
  onTestFinished(() => deployment.close());
  const bullmq = pathToFileURL("node_modules/bullmq/dist/cjs/index.js");
  // Unbundled, so that it uses the copy of BullMQ that is changed here.
  await deployment.startWorker(preload(`import b from "${bullmq}"; b.Worker.prototype.run = async () => {};`), {
    programs: BUILT,
  });
  const acme = await deployment.counterparty();

  const [answer] = await Promise.all([
    deployment.quote(acme).then(acme.accept.bind(acme)),
    expect.poll(() => detailOf(deployment, "no_workers"), IN_TIME).toBe("No worker takes jobs, with 1 worker alive."),
  ]);
  expect(answer.body.status).toBe("accepted");
  await expect.poll(() => detailOf(deployment, "accepts_stalled")).toMatch(/^No job was taken/);
  await deployment.startWorker();
  await expect.poll(() => raised(deployment)).toEqual([]);
});
