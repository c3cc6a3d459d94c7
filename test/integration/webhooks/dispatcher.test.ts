import { Queue } from "bullmq";
import { afterAll, beforeAll, expect, test } from "vitest";
import { sequenceEvents } from "../../../src/books/events/sequence.ts";
import { Dispatcher } from "../../../src/delivery/webhooks/dispatcher.ts";
import { createLog } from "../../../src/platform/log.ts";
import { Postgres } from "../../../src/platform/postgres/pool.ts";
import { deploy } from "../../support/shared.ts";
import { subscribe } from "./receiver.ts";

// A dispatcher in this process, with no worker to take its jobs.

let deployment;
let queue;
beforeAll(async () => {
  deployment = await deploy({ workers: 0 });
  queue = new Queue("webhooks", { connection: deployment.redis, prefix: await deployment.prefix() });
});
afterAll(async () => {
  await queue.close();
  await deployment.close();
});

/** Runs a dispatcher until it has looked for work twice, and gives the time between the two looks. */
async function lookTwice(acceptsMeanwhile = 0) {
  const looks = [];
  class Watched extends Postgres {
    async query(statement) {
      looks.push(performance.now());
      const rows = await super.query(statement);
      dispatcher.giveWayTo(acceptsMeanwhile);
      return rows;
    }
  }
  const postgres = new Watched(deployment.databaseUrl);
  await sequenceEvents(postgres);
  const dispatcher = new Dispatcher(postgres, queue, createLog("silent"));
  await expect.poll(() => looks.length).toBeGreaterThan(1);
  await dispatcher.close();
  await postgres.close();
  return looks[1] - looks[0];
}

test("it gives way to accepts, but not for ever", async (t) => {
  const { owner } = await subscribe(deployment, t);
  await deployment.quote(owner);
  // With no accepts it would look again within milliseconds.
  expect(await lookTwice(1_000_000)).toBeGreaterThan(500);
  expect(await queue.getWaitingCount()).toBeGreaterThan(0);
});

test("it adds no job to a queue that is paused, or that holds 1,000 already", async (t) => {
  const { id, owner } = await subscribe(deployment, t);
  await deployment.quote(owner);
  const jobs = async () => (await queue.getWaiting()).filter(({ data }) => data.webhookId === id);

  await queue.pause();
  await lookTwice();
  await queue.resume();
  await queue.addBulk(Array(1000).fill({ name: "left lying", data: {} }));
  await lookTwice();
  expect(await jobs()).toEqual([]);

  await queue.drain();
  await lookTwice();
  expect(await jobs()).not.toEqual([]);
});
