import { randomUUID } from "node:crypto";
import { Worker } from "bullmq";
import { Redis } from "ioredis";
import { afterAll, expect, inject, onTestFinished, test, vi } from "vitest";
import { linger } from "../../src/accepts/linger.ts";
import { Pending } from "../../src/accepts/pending.ts";
import { ACCEPT_QUEUE, openAcceptQueue } from "../../src/accepts/queue.ts";
import { createLog } from "../../src/lib/log.ts";
import { workerOptions } from "../../src/lib/redis.ts";
import { workAccepts } from "../../workers/accepts.ts";
import { startProxy } from "../support/proxy.ts";

const { redisUrl } = inject("shared");
const redis = new Redis(redisUrl);
afterAll(() => redis.disconnect());

/** Longer than any test, so only a job can end it. */
const FOREVER = 600_000;

/** A worker that lingers after each job for as long as the job says, and notes each time that it finds none. */
async function start(...jobs) {
  const prefix = `{${randomUUID()}}`;
  const queue = openAcceptQueue({ redis, prefix });
  const add = (name, ms = 10) => queue.add(name, { ms });
  for (const job of jobs) await add(...job);

  const story = [];
  async function run({ name, data }) {
    story.push(name);
    await linger(worker, data.ms);
  }
  const options = { ...workerOptions(redisUrl, prefix), lockDuration: FOREVER, autorun: false };
  const worker = new Worker(ACCEPT_QUEUE, run, options).on("drained", () => story.push("none"));
  onTestFinished(() => worker.close());
  const id = await (await worker.getBackend().client).client("ID");
  void worker.run();
  const lingering = () => expect.poll(() => redis.client("LIST", "ID", id)).toMatch(/flags=b .*cmd=blmove/);
  return { queue, add, story, lingering };
}

test("the command that completes a job takes one that is added later", async () => {
  const { queue, add, story, lingering } = await start(["first", FOREVER]);
  await lingering();
  expect(await queue.getActiveCount()).toBe(1);

  await add("second");
  await expect.poll(() => story).toEqual(["first", "second", "none"]);
  expect(await queue.getCompletedCount()).toBe(2);
});

test("jobs that wait already are not held up, and keep their order", async () => {
  const { story } = await start(["a", FOREVER], ["b", FOREVER], ["c", FOREVER], ["d"]);
  await expect.poll(() => story).toEqual(["a", "b", "c", "d", "none"]);
});

test("a pause that comes while a worker lingers holds", async () => {
  const { queue, add, story, lingering } = await start(["first", FOREVER]);
  await lingering();
  await queue.pause();
  await add("second");
  await expect.poll(() => story).toEqual(["first", "none"]);

  await queue.resume();
  await expect.poll(() => story).toEqual(["first", "none", "second", "none"]);
});

test("of jobs that end together, only the last lingers: in a row, they would outlast their locks", async () => {
  // With the clock stopped no job waits long, so the tenth makes the worker calm.
  vi.setSystemTime(Date.now());
  onTestFinished(() => vi.useRealTimers());
  const proxy = await startProxy(redisUrl);
  let sent = "";
  proxy.inspect = (bytes, direction) => {
    if (direction === "request") sent += bytes;
  };
  const stores = { redis, prefix: `{${randomUUID()}}` };
  const queue = openAcceptQueue(stores);
  const held = [];
  const processor = { process: () => new Promise((resolve) => held.push(resolve)) };
  const [settings, pending] = [{ REDIS_URL: proxy.url }, new Pending(redis, stores.prefix)];
  const worker = workAccepts({ settings, stores, processor, pending, log: createLog("silent") });
  onTestFinished(() => worker.close().then(() => proxy.close()));

  for (let i = 0; i < 10; i++) await queue.add("job", { accepts: [{ quoteId: randomUUID() }] });
  await expect.poll(() => held.length).toBe(10);
  for (const finish of held) finish([]);
  await expect.poll(() => queue.getCompletedCount()).toBe(10);
  expect(sent.match(/blmove/g)).toHaveLength(1);
});
