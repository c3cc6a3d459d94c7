import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { TERMS } from "../../support/deployment.ts";
import { deployForFile, expectInvalid, outcomeOf, quoteNow, verdict } from "../../support/helpers.ts";
import { whilePaused } from "./queue.ts";

const MAX_BACKLOG = 1000;
const app = await deployForFile({ env: { FIRMQUOTE_MAX_BACKLOG: String(MAX_BACKLOG) } });
const owner = await app.counterparty();
const TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
const UUID_V7 = expect.stringMatching(/^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
const batch = (accepts) => owner.post("/v1/accepts/batch", { accepts }, { headers: { prefer: "wait=30" } });

test("an accepted outcome holds the whole trade, which then reads the same", async () => {
  const quote = await app.quote(owner, { price: "1.25", reference: "desk-1" });
  const outcome = await ok(owner.accept(quote, { reference: "ours-1", metadata: { book: "fx", n: 1.5, on: true } }));
  expect(outcome).toEqual({
    quoteId: quote.id,
    status: "accepted",
    reference: "ours-1",
    receivedAt: TIME,
    decidedAt: TIME,
    trade: {
      ...TERMS,
      id: UUID_V7,
      version: 1,
      status: "booked",
      quoteId: quote.id,
      orderId: null,
      counterpartyId: owner.id,
      price: "1.25",
      notional: "12.5",
      allocations: [],
      via: "api",
      deskReference: "desk-1",
      counterpartyReference: "ours-1",
      metadata: { book: "fx", n: 1.5, on: true },
      settlementId: null,
      agreement: "agreed",
      agreementReason: null,
      lastAgreed: null,
      corrects: null,
      override: false,
      bookedAt: TIME,
      updatedAt: TIME,
      changeReason: null,
    },
  });
  expect(await ok(owner.get(`/v1/trades/${outcome.trade.id}`))).toEqual(outcome.trade);
  expect(await quoteNow(app, quote)).toMatchObject({ status: "accepted", tradeId: outcome.trade.id });
});

test("a rejection is a 200 with its reason and no trade", async () => {
  const quote = await app.quote(owner);
  await ok(app.desk.post(`/v1/quotes/${quote.id}/cancel`));
  const { status, body } = await owner.accept(quote);
  expect(status).toBe(200);
  expect(body).toEqual({
    quoteId: quote.id,
    status: "rejected",
    reference: null,
    receivedAt: TIME,
    decidedAt: TIME,
    reason: "cancelled",
  });
});

test("an undecided accept is a 202 that says where to poll, and reaches its outcome with no help from the client", async () => {
  const quote = await app.quote(owner);
  await whilePaused(app, async () => {
    const { status, headers, body } = await owner.post(
      "/v1/accepts",
      { token: quote.token },
      { headers: { prefer: "respond-async" } },
    );
    expect([status, headers.location, body]).toEqual([
      202,
      `/v1/accepts/${quote.id}`,
      { quoteId: quote.id, status: "pending" },
    ]);
    for (const caller of [owner, app.desk, app.ops]) {
      expect(await caller.get(headers.location)).toMatchObject({ status: 202, body });
    }
  });
  await expect.poll(async () => (await quoteNow(app, quote)).status).toBe("accepted");
});

test("an accept waits two seconds unless it says otherwise, and a long poll waits for the outcome", async () => {
  const quote = await app.quote(owner);
  const { longPoll } = await whilePaused(app, async () => {
    await ok(owner.accept(quote, { wait: 0 }));
    const longPoll = owner.poll(quote, { wait: 30 });
    const start = Date.now();
    expect(await verdict(owner.post("/v1/accepts", { token: quote.token }))).toBe("202");
    expect(Date.now() - start).toBeGreaterThanOrEqual(1990);
    return { longPoll };
  });
  expect(await outcomeOf(longPoll)).toBe("accepted");
});

test("a made-up or damaged token is a 404, and does not use up the real one", async () => {
  const quote = await app.quote(owner);
  const { token } = quote;
  const damaged = [token.slice(0, -1), `${token}A`, token.slice(0, -1) + (token.endsWith("A") ? "B" : "A")];
  for (const token of ["nonsense", quote.id, quote.token.replace(quote.id, randomUUID()), ...damaged]) {
    expect(await verdict(owner.accept({ token })), token).toBe("404 unknown_token");
  }
  expect(await verdict(owner.poll(quote))).toBe("404 not_received");
  expect(await outcomeOf(owner.accept(quote))).toBe("accepted");
});

test("an accept with a field that we do not know is refused, and binds nobody", async () => {
  const quote = await app.quote(owner);
  await expectInvalid(owner.post("/v1/accepts", { token: quote.token, qty: "1" }), "qty", /not a known field/);
  expect(await verdict(owner.poll(quote))).toBe("404 not_received");
});

test("an accept ignores the Idempotency-Key, since its token is its key", async () => {
  for (const key of ["same", "same", "x".repeat(300), null]) {
    const quote = await app.quote(owner);
    expect(await ok(owner.accept(quote, { key }))).toMatchObject({ quoteId: quote.id, status: "accepted" });
  }
});

test("a full backlog gives 429 for that counterparty's new accepts only, and its repeats and polls still work", async () => {
  const busy = await app.counterparty();
  const [decided, extra, ...waiting] = await app.quotes(busy, MAX_BACKLOG + 2);
  await ok(busy.accept(decided));
  await app.settled();
  await whilePaused(app, async () => {
    await ok(busy.acceptBatch(waiting, { wait: 0 }));
    expect(await busy.accept(extra)).toMatchObject({
      status: 429,
      body: { code: "backlog_full" },
      headers: { "retry-after": "1" },
    });
    const { results } = await ok(busy.acceptBatch([extra, waiting[0], decided], { wait: 0 }));
    expect(results.map(({ code, status }) => code ?? status)).toEqual(["backlog_full", "pending", "accepted"]);
    expect(await verdict(busy.poll(waiting[0]))).toBe("202");
    expect(await verdict(owner.accept(await app.quote(owner), { wait: 0 }))).toBe("202");
  });
  const { results } = await ok(busy.acceptBatch(waiting));
  expect(results.map(({ quoteId, status }) => [quoteId, status])).toEqual(waiting.map(({ id }) => [id, "accepted"]));
  expect(await outcomeOf(busy.accept(extra))).toBe("accepted");
});

test("an accept that cannot be applied harms no other in its pack", async () => {
  const quotes = await app.quotes(owner, 9);
  const [culprit] = quotes.splice(4, 1);
  await app.sql(`alter table trades add constraint planted check (quote_id <> '${culprit.id}')`);
  await ok(owner.acceptBatch(quotes.toSpliced(4, 0, culprit), { wait: 0 }));

  const { results } = await ok(owner.acceptBatch(quotes));
  expect(results.map(({ status }) => status)).toEqual(Array(8).fill("accepted"));
  expect(await verdict(owner.poll(culprit))).toBe("202");
  await app.sql("alter table trades drop constraint planted");
});

describe("a batch", () => {
  test("answers each item in order, and a bad item spoils no other", async () => {
    const [first, cancelled, spoilt, last] = await app.quotes(owner, 4);
    const foreign = await app.quote(await app.counterparty());
    await ok(app.desk.post(`/v1/quotes/${cancelled.id}/cancel`));
    const invalid = (detail) => ({ status: "error", code: "invalid_request", detail: expect.stringMatching(detail) });
    const items = [
      [{ token: first.token }, { quoteId: first.id, status: "accepted" }],
      [{ token: spoilt.token, reference: "a\0b" }, invalid(/reference/)],
      [{ token: foreign.token }, { status: "error", code: "unknown_token" }],
      [null, invalid(/object/)],
      [{ token: spoilt.token, metadata: { note: "\ud800" } }, invalid(/metadata\.note/)],
      [{ token: cancelled.token }, { quoteId: cancelled.id, reason: "cancelled" }],
      [{ token: spoilt.token, quantity: "0" }, invalid(/quantity/)],
      [{ token: "nonsense" }, { status: "error", code: "unknown_token" }],
      [{}, invalid(/token is required/)],
      [
        { token: last.token, reference: "tab\tand\nline" },
        { quoteId: last.id, reference: "tab\tand\nline" },
      ],
    ];
    const { results } = await ok(batch(items.map(([item]) => item)));
    expect(results).toMatchObject(items.map(([, result]) => result));
    expect(await verdict(owner.poll(spoilt))).toBe("404 not_received");
  });

  test("meets a limit in the order in which it was sent", async () => {
    const limited = await app.counterparty({ creditLimits: { USD: "25" } });
    const [small, ...large] = [await app.quote(limited, { quantity: "5" }), ...(await app.quotes(limited, 3))];
    const { results } = await ok(limited.acceptBatch([...large.toReversed(), small]));
    expect(results.map(({ reason, status }) => reason ?? status)).toEqual([
      "accepted",
      "accepted",
      "credit_limit",
      "accepted",
    ]);
  });

  test("of more than 1,000 is refused whole", async () => {
    const quote = await app.quote(owner);
    await expectInvalid(owner.acceptBatch(Array(1001).fill(quote)), "accepts", /at most 1000/);
    expect(await verdict(owner.poll(quote))).toBe("404 not_received");
  });
});
