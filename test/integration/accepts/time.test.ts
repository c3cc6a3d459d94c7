import { afterEach, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  eventsOf,
  expectCleanBooks,
  outcomeOf,
  quoteNow,
  reachExpiry,
  reachFinalAt,
  verdict,
} from "../../support/helpers.ts";

// Each test starts with no worker running.
const app = await deployForFile({ workers: 0 });
afterEach(() => app.killWorkers());
const statusOf = async (quote) => (await quoteNow(app, quote)).status;

test("an accept that was queued in time is accepted, though its repeat and the first worker come after the expiry", async () => {
  const owner = await app.counterparty();
  const [inTime, late] = await app.quotes(owner, 2);
  expect(await verdict(owner.accept(inTime, { wait: 0 }))).toBe("202");
  await Promise.all([reachExpiry(app, inTime), reachExpiry(app, late)]);
  expect(await statusOf(inTime)).toBe("closing");
  for (const caller of [owner, await app.newKey(owner.id)]) {
    expect(await verdict(caller.accept(inTime, { wait: 0 }))).toBe("202");
  }
  expect(await verdict(owner.accept(late, { wait: 0 }))).toBe("202");

  await app.startWorker();

  const outcome = await ok(owner.poll(inTime, { wait: 30 }));
  const { expiresAt } = await quoteNow(app, inTime);
  expect(outcome.status).toBe("accepted");
  expect([outcome.decidedAt, expiresAt, outcome.receivedAt].sort()).toEqual([
    outcome.receivedAt,
    expiresAt,
    outcome.decidedAt,
  ]);
  expect(await outcomeOf(owner.poll(late, { wait: 30 }))).toBe("expired");
  expect([await statusOf(inTime), await statusOf(late)]).toEqual(["accepted", "rejected"]);
});

test("an accept that no worker reaches by finalAt is timed_out, and its quote shows no final status that later changes", async () => {
  const owner = await app.counterparty();
  const quote = await app.quote(owner);
  await ok(owner.accept(quote, { wait: 0 }));
  await reachFinalAt(app, quote);
  const seen = new Set([await statusOf(quote)]);

  const worker = app.startWorker();
  await expect
    .poll(
      async () => {
        seen.add(await statusOf(quote));
        return (await owner.poll(quote)).body.reason;
      },
      { interval: 10, timeout: 40_000 },
    )
    .toBe("timed_out");
  await worker;

  seen.add(await statusOf(quote)).delete("closing");
  expect([...seen]).toEqual(["expired"]);
  expect(await app.count("trades where quote_id = $1", quote.id)).toBe(0);
  expect((await eventsOf(app, quote)).sort()).toEqual(["accept.rejected", "quote.expired", "quote.issued"]);
});

test("a suspension or a lower limit that comes while an accept waits applies to it", async () => {
  const [suspended, limited] = [await app.counterparty(), await app.counterparty()];
  const waiting = [];
  for (const caller of [suspended, limited]) {
    const quote = await app.quote(caller);
    await ok(caller.accept(quote, { wait: 0 }));
    waiting.push(quote);
  }
  await ok(app.desk.put(`/v1/counterparties/${suspended.id}`, { suspended: true }));
  await ok(app.desk.put(`/v1/counterparties/${limited.id}`, { creditLimits: {} }));

  await app.startWorker();

  const outcomes = await Promise.all(waiting.map((quote) => outcomeOf(app.desk.poll(quote, { wait: 30 }))));
  expect(outcomes).toEqual(["counterparty_suspended", "credit_limit"]);
  expect(await Promise.all(waiting.map(statusOf))).toEqual(["rejected", "rejected"]);
});

test("a quote past finalAt cannot be cancelled or replaced, even before a worker has expired it", async () => {
  const [first, second] = await app.quotes(await app.counterparty(), 2);
  await Promise.all([reachFinalAt(app, first), reachFinalAt(app, second)]);
  for (const call of [
    app.desk.post(`/v1/quotes/${first.id}/cancel`),
    app.desk.post(`/v1/quotes/${second.id}/replace`, { ttlSeconds: 60 }),
  ]) {
    expect((await call).body).toMatchObject({ code: "wrong_state", quote: { status: "expired" } });
  }
  expect([await statusOf(first), await statusOf(second)]).toEqual(["expired", "expired"]);
  await expectCleanBooks(app);
});
