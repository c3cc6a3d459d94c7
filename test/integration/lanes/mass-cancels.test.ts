// A mass cancel or a halt covers what was live when it arrived, however long it then takes.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import { deployForFile, newInstrument, newKey, outcomeOf, placeOrder, verdict } from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";
import { LIFE } from "./support.ts";

const app = await deployForFile({ workers: 0 });
const { desk } = app;
const toPostgres = await startProxy(app.databaseUrl);
afterAll(() => toPostgres.close());
/** The worker loses Postgres along with this edge, so nobody finishes what the edge has recorded. */
const [frail] = await Promise.all([
  app.startEdge({ DATABASE_URL: toPostgres.url }),
  app.startWorker({ DATABASE_URL: toPostgres.url }),
]);

const replace = ({ id }) => desk.post(`/v1/quotes/${id}/replace`, LIFE);
const openQuotesOf = async (owner) => (await ok(owner.get("/v1/quotes?status=open"))).data;

test("a mass cancel counts four prices that are being streamed as four, and ends them", async () => {
  const owner = await app.counterparty();
  for (let round = 0; round < 10; round++) {
    const live = await Promise.all((await app.quotes(owner, 4)).map((quote) => ok(replace(quote))));
    const streams = live.map(async (quote) => {
      let answer = await replace(quote);
      while (answer.status === 201) answer = await replace(answer.body);
      return answer.body.quote?.status;
    });
    const tally = await ok(desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }));
    expect(await openQuotesOf(owner)).toEqual([]);
    expect(await Promise.all(streams)).toEqual(Array(4).fill("cancelled"));
    expect(tally).toEqual({ cancelled: 4, acceptedFirst: 0 });
  }
});

test("a mass cancel and a halt that are recorded in an outage hold from their arrival, and reach no further", async () => {
  const [owner, buyer, instrument] = [await app.counterparty(), await app.counterparty(), newInstrument()];
  const [old] = [await app.quote(owner), await app.quote(buyer, { instrument })];
  const order = await placeOrder(buyer, { instrument });
  const massCancel = newKey();
  toPostgres.cut();
  const recorded = await Promise.all([
    desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }, { edge: frail, ...massCancel }),
    desk.post("/v1/halts", { instrument, reason: "Test" }, { edge: frail }),
  ]);
  expect(recorded.map(({ body }) => [body.status, body.recorded])).toEqual(Array(2).fill([503, true]));

  const later = Promise.all([
    desk.post("/v1/quotes", termsFor(owner)),
    desk.post(`/v1/orders/${order.id}/match`),
    desk.post("/v1/quotes", termsFor(buyer, { instrument })),
  ]);
  // These may wait for the worker, or do without it.
  await Promise.race([later, sleep(500)]);
  toPostgres.heal();
  const [issue, ...halted] = await later;
  await expect.poll(async () => (await ok(owner.get(`/v1/quotes/${old.id}`))).status).toBe("cancelled");

  expect({
    halted: await Promise.all(halted.map(verdict)),
    tally: await ok(desk.post("/v1/quotes/cancel", { counterpartyId: owner.id }, massCancel)),
    newQuote: await outcomeOf(owner.accept(await ok(issue))),
  }).toEqual({ halted: ["409 halted", "409 halted"], tally: { cancelled: 1, acceptedFirst: 0 }, newQuote: "accepted" });
});
