import { afterAll, beforeAll, expect, test } from "vitest";
import { deploy, patient } from "../../support/shared.ts";
import { jobsNaming } from "../accepts/queue.ts";
import { QUICK_ALARMS } from "../ops/support.ts";
import { failedJobs, tradesOf, untilDecided } from "./proxied.ts";

let deployment;
let partner;

beforeAll(async () => {
  deployment = await deploy({ workers: 0, timings: patient(QUICK_ALARMS) });
  partner = await deployment.counterparty();
});
afterAll(() => deployment.close());

/** Does what a button of Bull Board does. */
async function board(method, path, body) {
  const headers = {
    authorization: `Basic ${btoa(`ops:${deployment.ops.secret}`)}`,
    "content-type": "application/json",
  };
  const answer = await deployment.ops.call(method, `/ops/queues/api/queues${path}`, body, { headers });
  expect(answer.status, answer.text).toBeLessThan(300);
  return answer.body;
}

const waitingJobs = async () =>
  (await board("GET", "?activeQueue=accepts&status=waiting")).queues.find(({ name }) => name === "accepts").jobs;

test("accepts are decided though their jobs are deleted, emptied out or edited, and an edit books nothing", async () => {
  const [emptied, deleted, edited, neverAccepted] = await deployment.quotes(partner, 4);
  async function enqueue(quote) {
    await partner.accept(quote, { wait: 0 });
    await expect.poll(waitingJobs).toHaveLength(1);
  }
  await enqueue(emptied);
  await board("PUT", "/accepts/empty");
  await enqueue(deleted);
  await board("PUT", `/accepts/${(await waitingJobs())[0].id}/clean`);
  expect(await waitingJobs()).toEqual([]);
  await enqueue(edited);
  const jobData = { accepts: [{ quoteId: neverAccepted.id, counterpartyId: partner.id }] };
  await board("PATCH", `/accepts/${(await waitingJobs())[0].id}/update-data`, { jobData });

  await deployment.startWorker();
  await untilDecided(deployment, [emptied, deleted, edited]);
  expect(await tradesOf(deployment, neverAccepted)).toBe(0);
  expect((await partner.poll(neverAccepted)).body.code).toBe("not_received");
});

test("a job that is added by hand books nothing, and a malformed one fails with the cause", async () => {
  const quote = await deployment.quote(partner);
  const add = (data) => board("POST", "/accepts/add", { name: "by hand", data, options: {} });
  await add({ accepts: [{ quoteId: quote.id, counterpartyId: partner.id }] });
  await add({ accepts: [{ quoteId: "42" }] });

  await expect.poll(async () => (await failedJobs(deployment)).length).toBe(1);
  expect((await failedJobs(deployment))[0].failedReason).toMatch(/must be a quote's id.*accepts\[0\]\.quoteId/s);
  await deployment.trade(partner);
  expect(await tradesOf(deployment, quote)).toBe(0);
});

test("obliterating a paused queue removes its jobs and leaves it paused", async () => {
  const quote = await deployment.quote(partner);
  await board("PUT", "/accepts/pause");
  await partner.accept(quote, { wait: 0 });
  await expect.poll(async () => jobsNaming(quote, await waitingJobs())).toHaveLength(1);
  await board("PUT", "/accepts/obliterate", { force: true });

  const { isPaused, counts } = (await board("GET", "")).queues.find(({ name }) => name === "accepts");
  expect({ isPaused, ...counts }).toMatchObject({ isPaused: true, waiting: 0, failed: 0 });
  expect((await partner.poll(quote, { wait: 1 })).status).toBe(202);
  await board("PUT", "/accepts/resume");
  await untilDecided(deployment, [quote]);
});

test("while the queue is paused accepts get 202 and accepts_stalled rises, and resuming loses nothing", async () => {
  const quotes = await deployment.quotes(partner, 3);
  await board("PUT", "/accepts/pause");
  for (const quote of quotes) expect((await partner.accept(quote, { wait: 0 })).status).toBe(202);

  const alarms = async () => (await deployment.ops.get("/v1/alarms")).body.data.map(({ name }) => name);
  await expect.poll(alarms).toContain("accepts_stalled");
  // Long enough for a worker's timer to have woken it.
  expect((await partner.poll(quotes[0], { wait: 2 })).status).toBe(202);

  await board("PUT", "/accepts/resume");
  await untilDecided(deployment, quotes);
  expect(await Promise.all(quotes.map((quote) => tradesOf(deployment, quote)))).toEqual([1, 1, 1]);
});
