// Arrival decides, whatever a neighbour sends. A slow link to Redis makes accepts queue in one edge on any machine.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { ok } from "../../support/caller.ts";
import { termsFor } from "../../support/deployment.ts";
import { deployForFile, newInstrument, outcomeOf, reachExpiry, times, verdict } from "../../support/helpers.ts";
import { watched } from "../../support/watched-caller.ts";
import { whilePaused } from "../accepts/queue.ts";
import { BOUNDS, edgeBehindProxy, expectTooMany, knownTo, LIFE, statusesOf, untilArrived } from "./support.ts";

const app = await deployForFile();
const { desk } = app;
const { edge, proxy: toRedis } = await edgeBehindProxy(app, "REDIS_URL");
const SLOW_MS = 30;
const FLOOD = 10 * BOUNDS.batches;
/** An accept is answered once it is saved, since the queue is paused. */
const QUEUED = { edge, wait: 0 };

const outcome = (owner, quote) => outcomeOf(owner.poll(quote, { wait: 30 }));

/** A counterparty with full batches to send. Each has one quote of its own, at its end, and the rest are the same in all. */
async function flooder(batches, terms) {
  const owner = await knownTo(app, edge);
  const [shared, own] = [await app.quotes(owner, 999, terms), await app.quotes(owner, batches, terms)];
  return { owner, own, send: (i) => watched(owner).acceptBatch([...shared, own[i]], QUEUED) };
}

test("an accept behind a flood of batches beats a cancel and a rival on another edge, and its expiry", async () => {
  const [a, b, rival] = [await flooder(FLOOD), await knownTo(app, edge), await app.counterparty()];
  const [cancelled, expiring] = await app.quotes(b, 2);
  const lot = { quotes: [termsFor(b), termsFor(rival)], exclusive: true };
  const [contested, rivals] = (await ok(desk.post("/v1/quotes/batch", lot))).quotes;
  toRedis.delay(SLOW_MS);

  await whilePaused(app, async () => {
    const flood = a.own.map((_, i) => a.send(i));
    await untilArrived(edge, flood);
    const accepts = [cancelled, contested, expiring].map((quote) => watched(b).accept(quote, QUEUED));
    await untilArrived(edge, accepts);
    // On a busy machine 300 ms may hold no work at all, so the edge must also get through two lanes' worth of batches.
    await Promise.all([sleep(300), untilServed(flood, 2 * BOUNDS.batches)]);
    await Promise.all([
      desk.post(`/v1/quotes/${cancelled.id}/cancel`),
      rival.accept(rivals, { wait: 0 }),
      reachExpiry(app, expiring),
    ]);
    toRedis.heal();
    expect(statusesOf(await Promise.all(accepts))).toEqual([202]);
    await Promise.all(flood);
  });
  expect({
    cancelled: await outcome(b, cancelled),
    contested: await outcome(b, contested),
    expiring: await outcome(b, expiring),
    rivals: await outcome(rival, rivals),
  }).toEqual({ cancelled: "accepted", contested: "accepted", expiring: "accepted", rivals: "group_taken" });
});

/** Resolves once so many of these calls have got a 200, or all have an answer. */
function untilServed(calls, count) {
  let served = 0;
  return new Promise((resolve, reject) => {
    const counted = calls.map((call) => call.then(({ status }) => status === 200 && ++served === count && resolve()));
    Promise.all(counted).then(resolve, reject);
  });
}

test("batches past the bound get 429, and none of their accepts has arrived", async () => {
  const { owner, own, send } = await flooder(FLOOD / 2);
  toRedis.delay(SLOW_MS);
  const answers = await times(own.length, send);
  toRedis.heal();

  expect(statusesOf(answers)).toEqual([200, 429]);
  const [taken, refused] = [200, 429].map((status) => own.filter((_, i) => answers[i].status === status));
  expect(taken.length).toBeGreaterThanOrEqual(BOUNDS.batches);
  for (const answer of answers.filter(({ status }) => status === 429)) expectTooMany(answer);
  for (const quote of taken) expect(await outcome(owner, quote)).toBe("accepted");
  for (const quote of refused) expect(await verdict(owner.poll(quote))).toBe("404 not_received");
  expect(await verdict(desk.post(`/v1/quotes/${refused[0].id}/cancel`))).toBe("200");
  expect(await outcomeOf(owner.accept(refused[1], { edge }))).toBe("accepted");
});

test("on one edge, batches that wait in their lane beat the withdrawals that come after them", async () => {
  const { owner, own, send } = await flooder(BOUNDS.batches);
  const late = await app.quote(owner);
  toRedis.delay(3 * SLOW_MS);

  await whilePaused(app, async () => {
    const batches = own.map((_, i) => send(i));
    await untilArrived(edge, batches);
    const withdrawals = [
      watched(desk).post(`/v1/quotes/${own.at(-1).id}/cancel`, undefined, { edge }),
      watched(desk).post("/v1/quotes/cancel", { counterpartyId: owner.id }, { edge }),
    ];
    await untilArrived(edge, withdrawals);
    toRedis.heal();
    const [cancel, massCancel] = await Promise.all(withdrawals);
    expect(statusesOf(await Promise.all(batches))).toEqual([200]);
    expect(cancel.body).toMatchObject({ code: "wrong_state", quote: { status: "closing" } });
    expect(massCancel.body).toEqual({ cancelled: 1, acceptedFirst: 999 + own.length });
  });
  for (const quote of own) expect(await outcome(owner, quote)).toBe("accepted");
  expect(await outcomeOf(owner.accept(late))).toBe("cancelled");
});

test("on one edge, order is exact in both directions for every kind of withdrawal, while another's batches queue", async () => {
  const [shared, halted] = [newInstrument(), newInstrument()];
  // The mass cancel covers the flood's quotes too, so it has accepts to wait for, and later ones must not slip past it.
  const [a, b] = [await flooder(FLOOD, { instrument: shared }), await knownTo(app, edge)];
  const post = (caller, path, body) => watched(caller).post(path, body, { edge });
  const kinds = {
    cancel: { withdraw: (quotes) => quotes.map(({ id }) => post(desk, `/v1/quotes/${id}/cancel`)) },
    replace: { withdraw: (quotes) => quotes.map(({ id }) => post(desk, `/v1/quotes/${id}/replace`, LIFE)) },
    batch: {
      withdraw: (quotes) =>
        post(desk, "/v1/quotes/replace", { replacements: quotes.map(({ id }) => ({ id, ...LIFE })) }),
    },
    decline: { withdraw: (quotes) => quotes.map(({ id }) => post(b, `/v1/quotes/${id}/decline`)) },
    massCancel: { instrument: shared, withdraw: () => post(desk, "/v1/quotes/cancel", { instrument: shared }) },
    halt: { instrument: halted, withdraw: () => post(desk, "/v1/halts", { instrument: halted, reason: "Test" }) },
  };
  const races = await Promise.all(
    Object.entries(kinds).map(async ([kind, { instrument = "EUR/USD", withdraw }]) => {
      const [early, late] = await app.quotes(b, 2, { instrument });
      return { kind, early, late, withdraw: () => withdraw([early, late]) };
    }),
  );
  toRedis.delay(2 * SLOW_MS);

  await whilePaused(app, async () => {
    const calls = [];
    for (const next of [
      () => a.own.map((_, i) => a.send(i)),
      () => races.map(({ early }) => watched(b).accept(early, QUEUED)),
      () => races.flatMap(({ withdraw }) => withdraw()),
      () => races.map(({ late }) => watched(b).accept(late, QUEUED)),
    ]) {
      const sent = next();
      await untilArrived(edge, sent);
      calls.push(...sent);
    }
    toRedis.heal();
    await Promise.all(calls);
  });
  const outcomes = await Promise.all(
    races.map(async ({ kind, early, late }) => [kind, [await outcome(b, early), await outcome(b, late)]]),
  );
  expect(Object.fromEntries(outcomes)).toEqual({
    cancel: ["accepted", "cancelled"],
    replace: ["accepted", "replaced"],
    batch: ["accepted", "replaced"],
    decline: ["accepted", "declined"],
    massCancel: ["accepted", "cancelled"],
    halt: ["accepted", "cancelled"],
  });
});
