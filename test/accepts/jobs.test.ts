import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";
import { afterAll, expect, inject, test } from "vitest";
import { Jobs } from "../../src/accepts/jobs.ts";
import { openAcceptQueue } from "../../src/accepts/queue.ts";
import { Results } from "../../src/accepts/results.ts";
import { createLog } from "../../src/lib/log.ts";
import { ok } from "../support/caller.ts";
import { deploy } from "../support/shared.ts";

const { redisUrl } = inject("shared");
const redis = new Redis(redisUrl);
afterAll(() => redis.disconnect());

/** Of the jobs that wait, oldest first. */
const quoteIdsIn = async (queue) =>
  (await queue.getJobs("waiting", 0, -1, true)).map(({ data }) => data.accepts.map(({ quoteId }) => quoteId));

test.each([
  ["a lone accept leaves alone, and those behind it share a job", [1, 1, 1, 1], [1, 3]],
  ["a few wait behind a crowd", [64, 10, 10], [64, 20]],
  ["a second crowd does not wait for the first", [64, 64, 1], [64, 64, 1]],
  ["jobs grow while none is answered", [64, 64, 64, 64, 64, 64, 64], [64, 64, 128, 192]],
  ["no job names over 1,000", [1000, 600, 600], [1000, 1000, 200]],
])("%s", async (_, arriving, sizes) => {
  const prefix = `{${randomUUID()}}`;
  const queue = openAcceptQueue({ redis, prefix });
  const jobs = new Jobs(queue, new Results(redisUrl, prefix), createLog("silent"));
  const sender = { counterpartyId: "acme" };
  const packs = arriving.map((length) => Array.from({ length }, () => ({ quoteId: randomUUID(), sender })));
  for (const pack of packs) jobs.add(pack);

  await expect.poll(async () => (await quoteIdsIn(queue)).map((ids) => ids.length)).toEqual(sizes);
  expect((await quoteIdsIn(queue)).flat()).toEqual(packs.flat().map(({ quoteId }) => quoteId));
});

test("with no worker, repeats that come between new accepts do not fill the queue", async ({ onTestFinished }) => {
  const app = await deploy({ workers: 0 });
  onTestFinished(() => app.close());
  const owner = await app.counterparty();
  const [repeated, fresh] = [await app.quotes(owner, 100), await app.quotes(owner, 20)];
  const send = (quotes) => ok(owner.acceptBatch(quotes, { wait: 0 }));
  for (const quote of fresh) {
    await send(repeated);
    await send([quote]);
  }

  const queue = openAcceptQueue({ redis, prefix: await app.prefix() });
  const named = async () => (await quoteIdsIn(queue)).flat();
  await expect.poll(async () => new Set(await named()).size).toBe(120);
  // One wrong guess follows the first hundred, which were new.
  expect((await named()).length).toBeLessThanOrEqual(220);
});
