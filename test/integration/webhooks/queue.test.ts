import { Queue } from "bullmq";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startProxy } from "../../support/proxy.ts";
import { deploy, patient } from "../../support/shared.ts";
import { hang, status, subscribe } from "./receiver.ts";

// Postgres knows what is outstanding, so nothing that happens to the queue or to a worker loses a delivery.

let deployment;
let queue;
let prefix;
let postgres;
const startWorker = () => deployment.startWorker({ DATABASE_URL: postgres.url });
beforeAll(async () => {
  deployment = await deploy({ workers: 0 });
  postgres = await startProxy(deployment.databaseUrl);
  await startWorker();
  prefix = await deployment.prefix();
  queue = new Queue("webhooks", { connection: deployment.redis, prefix });
});
afterAll(async () => {
  await queue.close();
  await deployment.close();
  await postgres.close();
});

const delivered = (hook) => async () => (await hook.deliveries("status=delivered")).length;

test("Redis is emptied with deliveries waiting in jobs, in rows and in the feed", async (t) => {
  const hook = await subscribe(deployment, t);
  // One job at a time, and that one hangs: the others are left waiting.
  const blocker = await subscribe(deployment, t, hang);
  await queue.setGlobalConcurrency(1);
  await deployment.quote(blocker.owner);
  await expect.poll(() => blocker.receiver.requests).toHaveLength(1);
  await deployment.quotes(hook.owner, 600);
  await expect.poll(() => queue.getWaitingCount()).toBeGreaterThan(0);
  expect(hook.receiver.requests).toEqual([]);

  await deployment.redis.del(await deployment.redis.keys(`${prefix}*`));
  await hook.elapse("5 seconds");
  await expect.poll(delivered(hook), { timeout: 30_000 }).toBe(600);
  expect([hook.receiver.requests.length, hook.receiver.eventIds().size]).toEqual([600, 600]);
});

test("a job that is added or edited sends nothing, and a malformed one fails with its cause", async (t) => {
  const [hook, other] = await Promise.all([subscribe(deployment, t, hang), subscribe(deployment, t)]);
  await deployment.quote(hook.owner);
  await deployment.quote(other.owner);
  await expect.poll(() => hook.receiver.requests.length + other.receiver.requests.length).toBe(2);
  const eventIds = [...hook.receiver.eventIds(), ...other.receiver.eventIds()];

  const [malformed, ...added] = await queue.addBulk([
    { name: "malformed", data: { webhookId: hook.id } },
    { name: "copied", data: { webhookId: hook.id, eventIds } },
    { name: "redirected", data: { webhookId: other.id, eventIds, url: hook.url } },
  ]);
  for (const job of added) await expect.poll(() => job.getState()).toBe("completed");
  await expect.poll(async () => (await queue.getJob(malformed.id)).failedReason).toMatch(/malformed.*eventIds/s);
  expect([hook.receiver.requests.length, other.receiver.requests.length]).toEqual([1, 1]);
  await malformed.remove();
});

test("a failing receiver fails a job only when a delivery is given up", async (t) => {
  const hook = await subscribe(deployment, t, status(500));
  await deployment.quote(hook.owner);
  const reports = async () => (await queue.getCompleted()).map((job) => job?.returnvalue);
  await expect.poll(reports).toContainEqual({ delivered: 0, toRetry: 1, givenUp: 0, errors: ["HTTP 500"] });
  expect(await queue.getFailedCount()).toBe(0);
  await hook.elapse("3 days");
  await expect.poll(() => queue.getFailed()).toMatchObject([{ failedReason: expect.stringContaining(hook.path) }]);
  await queue.clean(0, 0, "failed");
});

test("Postgres is lost between an attempt and its record: no job fails, and it is sent again", async (t) => {
  const hook = await subscribe(deployment, t, (response) => {
    postgres.cut();
    status(200)(response);
  });
  await deployment.quote(hook.owner);
  const reports = async () => (await queue.getCompleted()).map((job) => job?.returnvalue);
  await expect.poll(reports).toContainEqual(expect.stringContaining("Postgres was unavailable"));
  hook.receiver.answer = status(200);
  postgres.heal();
  await hook.elapse("20 seconds");
  await expect.poll(delivered(hook)).toBe(1);
  expect([hook.receiver.requests.length, await queue.getFailedCount()]).toEqual([2, 0]);
});

test.for([
  ["killed", "kill", "SIGKILL"],
  ["stopped", "stop", 0],
])("a worker is %s during an attempt, and the next one makes it again", async ([, end, exit], t) => {
  const hook = await subscribe(deployment, t, hang);
  await deployment.quote(hook.owner);
  await expect.poll(() => hook.receiver.requests.length).toBe(1);
  expect(await deployment.workers.at(-1)[end]()).toBe(exit);
  const [{ error }] = await hook.deliveries();
  expect(error).toBe(end === "stop" ? "The worker stopped before the answer came" : null);

  hook.receiver.answer = status(200);
  await startWorker();
  await hook.elapse("20 seconds");
  await expect.poll(delivered(hook)).toBe(1);
  expect(hook.receiver.eventIds().size).toBe(1);
});

test("an attempt times out if its answer never starts, or never ends", async (t) => {
  await deployment.killWorkers();
  await deployment.startWorker({}, { timings: patient({ webhookTimeoutMs: 500 }) });
  const dribble = (response) => response.writeHead(200).write("…");
  const hooks = await Promise.all([hang, dribble].map((answer) => subscribe(deployment, t, answer)));
  await Promise.all(hooks.map(({ owner }) => deployment.quote(owner)));
  for (const hook of hooks) {
    await expect.poll(hook.deliveries).toMatchObject([{ status: "pending", error: "No full answer within 0.5 s" }]);
  }
});
