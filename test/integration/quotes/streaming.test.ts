// Many replaces at once: in one batch, or as single calls.
import { randomUUID } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import {
  deployForFile,
  expectCleanBooks,
  newKey,
  outcomeOf,
  quoteNow,
  times,
  verdict,
  whileLocked,
} from "../../support/helpers.ts";
import { whilePaused } from "../accepts/queue.ts";

const app = await deployForFile();
const { desk } = app;
const CHANGES = { price: "2", ttlSeconds: 600 };
const replace = ({ id }, changes, options) =>
  desk.post(`/v1/quotes/${id}/replace`, { ...CHANGES, ...changes }, options);
const statusOf = async (quote) => (await quoteNow(app, quote)).status;
afterAll(() => expectCleanBooks(app));

test("in a batch, one that fails spoils no other, and a repeat makes nothing", async () => {
  const owner = await app.counterparty();
  const [good, taken, unreadable, late] = await app.quotes(owner, 4);
  const replacements = [
    ...[good, taken, good, { id: randomUUID() }].map(({ id }) => ({ id, ...CHANGES })),
    { id: unreadable.id, ...CHANGES, price: "1,5" },
    { id: late.id, expiresAt: "2001-01-01T00:00:00Z" },
    "nonsense",
  ];
  const key = newKey();
  let first;
  await whilePaused(app, async () => {
    await ok(owner.accept(taken, { wait: 0 }));
    first = await desk.post("/v1/quotes/replace", { replacements }, key);
  });

  expect(first.body.results).toMatchObject([
    { status: "open", price: "2" },
    { status: "error", code: "wrong_state", quote: { status: "closing" } },
    { code: "wrong_state", quote: { status: "replaced", replacedBy: first.body.results[0].id } },
    { code: "not_found" },
    { code: "invalid_request", errors: [{ path: "price" }] },
    { code: "expired" },
    { code: "invalid_request" },
  ]);
  expect(await outcomeOf(owner.poll(taken, { wait: 30 }))).toBe("accepted");
  expect((await desk.post("/v1/quotes/replace", { replacements }, key)).text).toBe(first.text);
  expect([await statusOf(unreadable), await statusOf(late)]).toEqual(["cancelled", "cancelled"]);
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(5);
  expect(await outcomeOf(owner.accept(first.body.results[0]))).toBe("accepted");

  const cleared = [{ ...replacements[0], reference: null }, ...replacements.slice(1)];
  expect(await verdict(desk.post("/v1/quotes/replace", { replacements: cleared }, key))).toBe(
    "422 idempotency_key_reused",
  );
});

test("single replaces that are in flight together each keep their own key and answer", async () => {
  const owner = await app.counterparty();
  const quotes = await app.quotes(owner, 60);
  await ok(desk.post(`/v1/quotes/${quotes[1].id}/cancel`));
  const keys = quotes.map(newKey);
  // The last two are different requests under one key.
  keys[59] = keys[58];
  const send = (n) => replace(quotes[n], n === 0 ? { ttlSeconds: null } : {}, keys[n]);

  const [answers, copies] = await times(2, () => times(60, send));
  expect(copies.map(({ text }) => text)).toEqual(answers.map(({ text }) => text));
  const statuses = answers.map(({ status }) => status);
  expect([...statuses.slice(0, 58), ...statuses.slice(58).sort()]).toEqual([400, 409, ...Array(57).fill(201), 422]);
  expect(await app.count("quotes where counterparty_id = $1", owner.id)).toBe(60 + 57);
  expect(await verdict(replace(quotes[0], {}, keys[0]))).toBe("201");
});

test("a locked quote holds up neither other replaces, nor cancels, nor a mass cancel's other quotes", async () => {
  const [owner, other] = await times(2, () => app.counterparty());
  const [[locked, ...beside], others] = [await app.quotes(owner, 5), await app.quotes(other, 5)];
  let waiting;
  await whileLocked(app, "select from quotes where id = $1 for update", [locked.id], async () => {
    waiting = times(8, () => replace(locked));
    const successors = await Promise.all(others.map((quote) => ok(replace(quote))));
    await ok(desk.post(`/v1/quotes/${successors[0].id}/cancel`));

    waiting = Promise.all([waiting, desk.post("/v1/quotes/cancel", { counterpartyId: owner.id })]);
    await expect.poll(() => Promise.all(beside.map(statusOf))).toEqual(beside.map(() => "cancelled"));
  });
  await waiting;
  await expect.poll(() => app.count("quotes where counterparty_id = $1 and status = 'open'", owner.id)).toBe(0);
});
