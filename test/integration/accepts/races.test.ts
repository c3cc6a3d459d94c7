import { afterAll, expect, test, vi } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  exposureOf,
  newInstrument,
  positionOf,
  times,
} from "../../support/helpers.ts";
import { startProxy } from "../../support/proxy.ts";

const app = await deployForFile({ edges: 2, workers: 0 });
const toPostgres = await startProxy(app.databaseUrl);
afterAll(() => toPostgres.close());
await times(2, () => app.startWorker({ DATABASE_URL: toPostgres.url }));
const edgeFor = (i) => ({ edge: app.edges[i % 2] });
const tradesOf = (owner) => app.count("trades where counterparty_id = $1", owner.id);
const reasonsOf = (answers) => answers.map(({ body }) => body.reason ?? body.status).sort();
const openTransactions = () =>
  app.count(
    "pg_stat_activity where datname = current_database() and application_name = 'firmquote' and xact_start is not null",
  );

/**
 * Makes a race certain. The workers' link to Postgres is frozen while `send` starts, so the lease of the first to take
 * the accepts runs out, and the other takes them too. Then both are let go.
 */
async function onBothWorkers(owner, send) {
  const [leases, holders] = [`${await app.prefix()}:leases`, new Set()];
  // The loser of the last race commits after the answers have gone out. Frozen before that, it would take nothing.
  await expect.poll(openTransactions).toBe(0);
  toPostgres.freeze();
  const answers = send();
  try {
    await vi.waitFor(
      async () => {
        const lease = await app.redis.hget(leases, owner.id);
        if (lease) holders.add(lease.split(" ")[0]);
        expect(holders.size).toBe(2);
      },
      { timeout: 30_000, interval: 10 },
    );
  } finally {
    toPostgres.heal();
  }
  return answers;
}

test("one token sent 200 times at once, over two edges and two workers, alone and in batches, makes one trade and one answer", async () => {
  const owner = await app.counterparty();
  const quote = await app.quote(owner);

  const [alone, batches] = await onBothWorkers(owner, () =>
    Promise.all([
      times(120, (i) => owner.accept(quote, edgeFor(i))),
      times(40, (i) => owner.acceptBatch([quote, quote], edgeFor(i))),
    ]),
  );

  const [{ text, body }] = alone;
  expect(body.status).toBe("accepted");
  expect(new Set(alone.map((answer) => `${answer.status} ${answer.text}`))).toEqual(new Set([`200 ${text}`]));
  expect(new Set(batches.map((answer) => answer.text))).toEqual(new Set([`{"results":[${text},${text}]}`]));
  expect(await tradesOf(owner)).toBe(1);
  expect(await exposureOf(owner)).toEqual({ USD: "10" });
  expect(await eventsOf(app, body.trade)).toEqual(["trade.booked"]);
});

test("the same tokens in opposite orders, held by two workers, get one outcome each and no deadlock", async () => {
  const owner = await app.counterparty();
  const quotes = await app.quotes(owner, 50);
  const reversed = quotes.toReversed();

  const [forwards, backwards] = await onBothWorkers(owner, () =>
    Promise.all([ok(owner.acceptBatch(quotes, edgeFor(0))), ok(owner.acceptBatch(reversed, edgeFor(1)))]),
  );

  expect(forwards.results.map(({ status }) => status)).toEqual(Array(50).fill("accepted"));
  expect(backwards.results).toEqual(forwards.results.toReversed());
  expect(await tradesOf(owner)).toBe(50);
  expect(app.workers.map((worker) => worker.output).join()).not.toMatch(/deadlock/);
});

test("100 accepts of 10 that race on two workers for a credit limit of 250 make exactly 25 trades", async () => {
  const owner = await app.counterparty({ creditLimits: { USD: "250" } });
  const quotes = await app.quotes(owner, 100);

  const answers = await onBothWorkers(owner, () => times(100, (i) => owner.accept(quotes[i], edgeFor(i))));

  expect(reasonsOf(answers)).toEqual([...Array(25).fill("accepted"), ...Array(75).fill("credit_limit")]);
  expect(await tradesOf(owner)).toBe(25);
  expect(await exposureOf(owner)).toEqual({ USD: "250" });
});

test("counterparties that race for one position limit fill it exactly", async () => {
  const instrument = newInstrument();
  await ok(app.desk.put(`/v1/instruments/${instrument}`, { positionLimit: "250" }));
  const owners = await times(4, () => app.counterparty());
  const quotes = await Promise.all(owners.map((owner) => app.quotes(owner, 25, { instrument })));

  const answers = await times(100, (i) => owners[i % 4].accept(quotes[i % 4][i >> 2], edgeFor(i >> 2)));

  expect(reasonsOf(answers)).toEqual([...Array(25).fill("accepted"), ...Array(75).fill("position_limit")]);
  expect(await positionOf(app, instrument)).toBe("-250");
});

test("the books are clean after these races, and no worker failed at an accept", async () => {
  await expectCleanBooks(app);
  expect(app.workers.map((worker) => worker.output).join()).not.toMatch(/cannot be applied/);
});
