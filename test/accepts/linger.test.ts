import { randomUUID } from "node:crypto";
import { Worker } from "bullmq";
import { Redis } from "ioredis";
import { afterAll, expect, inject, onTestFinished, test } from "vitest";
import { linger } from "../../src/accepts/linger.ts";
import { ACCEPT_QUEUE, openAcceptQueue } from "../../src/accepts/queue.ts";
import { workerOptions } from "../../src/lib/redis.ts";
import { holdCreditLine, untilDecided } from "../outages/proxied.ts";
import { startProxy } from "../support/proxy.ts";
import { deploy } from "../support/shared.ts";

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
  const app = await deploy({ workers: 0 });
  const proxy = await startProxy(redisUrl);
  onTestFinished(() => app.close().then(() => proxy.close()));
  let lingers = 0;
  proxy.inspect = (bytes, direction) => {
    if (direction === "request") lingers += bytes.toString().split("blmove").length - 1;
  };
  await app.startWorker({ REDIS_URL: proxy.url });
  const owner = await app.counterparty();
  const queue = openAcceptQueue({ redis, prefix: await app.prefix() });
  await app.trade(owner);
  await expect.poll(() => queue.getCompletedCount()).toBe(1);

  // With the one above, these are just enough to make the worker calm.
  const quotes = await app.quotes(owner, 9);
  const release = await holdCreditLine(app, owner);
  for (const [i, quote] of quotes.entries()) {
    await owner.accept(quote, { wait: 0 });
    await expect.poll(() => queue.getActiveCount()).toBe(i + 1);
  }
  await release();
  await untilDecided(app, quotes);
  await expect.poll(() => queue.getCompletedCount()).toBe(10);
  expect(lingers).toBeLessThanOrEqual(1);
});
