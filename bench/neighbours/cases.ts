import { randomBytes } from "node:crypto";
import { Queue } from "bullmq";
import { ok } from "../../test/support/caller.ts";
import { TERMS } from "../../test/support/deployment.ts";
import { OUT_OF_REACH } from "../firmquote.ts";
import { callsFor, drive } from "../load.ts";
import { until } from "../processes.ts";
import { call, SETTLING_SECONDS, startNoise } from "./noise.ts";

// The bad neighbours. Each is the counterparty c0 unless it says otherwise. It makes its preparations, starts, and gives
// `ended`, a promise that resolves if it runs out, and `stop`, which may give its own rate.

/** An instrument of the neighbour's own, with a limit to check. */
export const OWN = "OWN";
export const addOwnInstrument = ({ deployment }) =>
  ok(deployment.desk.put(`/v1/instruments/${OWN}`, { positionLimit: OUT_OF_REACH }));

const PATIENT = { prefer: "wait=30" };

export const acceptsOf = (contender, quotes, batch = 0, headers = PATIENT) =>
  callsFor(contender, quotes, batch, headers).map(({ request }) => request);

/** A neighbour that keeps so many of the calls that `prepare` gives in flight. */
const keeping =
  (inFlight, prepare, { expect = [200], repeat = true } = {}) =>
  async (contender, seconds) =>
    startNoise(contender, { calls: await prepare(contender, seconds), inFlight, expect, repeat });

/** With more quotes than can be decided in the time. */
const newAccepts = (inFlight, batch, perSecond) =>
  keeping(
    inFlight,
    async (contender, seconds) => {
      const calls = inFlight + Math.ceil((perSecond * (seconds + SETTLING_SECONDS)) / (batch || 1));
      return acceptsOf(contender, await contender.issue(calls * (batch || 1), 1), batch);
    },
    { repeat: false },
  );

async function repeats(contender) {
  const quotes = await contender.issue(8000, 1);
  await drive(contender, callsFor(contender, quotes, 1000, PATIENT), { connections: 2 });
  return acceptsOf(contender, quotes, 1000);
}

const declines = async (contender) =>
  (await contender.issue(10_000, 1)).map(({ id, key }) => call(key, "POST", `/v1/quotes/${id}/decline`, {}));

/** They expire at once, so that the bound on those pending is not what stops them. */
const placing = (path, terms) => async (contender) => [
  call((await contender.owner(0)).secret, "POST", path, { ...terms, ttlSeconds: 1 }),
];

const reading = (path) => async (contender) => [call((await contender.issue(1000, 1))[0].key, "GET", path)];

const badKeys = async (contender) =>
  (await contender.issue(1000, 1)).map(({ token }) =>
    call(`fqk_${randomBytes(32).toString("base64url")}`, "POST", "/v1/accepts", { token }),
  );

/** While `lock` is held, its accepts wait, and so do the desk's replaces, cancels and issues of its reserving quotes. */
const locked = (lock) => async (contender) => {
  const { desk, pool } = contender.deployment;
  await addOwnInstrument(contender);
  const reserving = { instrument: OWN, reserve: true };
  const larger = { quantity: "1000", ttlSeconds: 3600 };
  // A cancel follows each replace while that waits. Sent sooner, they would be the desk's own flood, once replaces fail fast.
  const cancel = ({ id }) => ({
    ...call(desk.secret, "POST", `/v1/quotes/${id}/cancel`),
    afterMs: 200 + 800 * Math.random(),
  });
  const singles = (await contender.issue(2000, 1, 0, reserving)).map((quote) => [
    call(desk.secret, "POST", `/v1/quotes/${quote.id}/replace`, larger),
    cancel(quote),
  ]);
  const batched = await contender.issue(3000, 1, 0, reserving);
  const batches = Array.from({ length: batched.length / 10 }, (_, i) => {
    const quotes = batched.slice(10 * i, 10 * i + 10);
    const replacements = quotes.map(({ id }) => ({ id, ...larger }));
    return [call(desk.secret, "POST", "/v1/quotes/replace", { replacements }), ...quotes.map(cancel)];
  });
  const issue = call(desk.secret, "POST", "/v1/quotes", {
    ...TERMS,
    ...reserving,
    counterpartyId: "c0",
    ttlSeconds: 60,
  });
  const accepts = acceptsOf(contender, await contender.issue(5000, 1, 0, { instrument: OWN }), 0, {
    prefer: "wait=0.1",
  });
  const client = await pool.connect();
  await client.query(`begin; select from ${lock} for no key update`);
  const noise = await startNoise(
    contender,
    { calls: batches, inFlight: 3, expect: [200] },
    { calls: singles, inFlight: 20, expect: [200, 409] },
    { calls: [issue], inFlight: 30, expect: [201], repeat: true },
    { calls: accepts, inFlight: 4, expect: [202] },
  );
  return { ...noise, stop: () => noise.stop().finally(() => client.release(true)) };
};

async function acceptsAmongReservations(contender, seconds) {
  await addOwnInstrument(contender);
  await contender.issue(100_000, 1, 0, { instrument: OWN, reserve: true });
  return acceptsOf(
    contender,
    await contender.issue(Math.ceil(3000 * (seconds + SETTLING_SECONDS)), 1, 0, { instrument: OWN }),
  );
}

async function backlog(contender) {
  const { deployment } = contender;
  const queue = new Queue("accepts", { connection: deployment.redis, prefix: await deployment.prefix() });
  const calls = callsFor(contender, await contender.issue(50_000, 1), 1000, { prefer: "respond-async" });
  await queue.pause();
  await drive(contender, calls, { connections: 4, expected: "pending" });
  await queue.resume();
  await queue.close();
  const oldest = "/v1/accepts?status=pending&counterpartyId=c0&limit=1";
  const isDrained = async () => (await ok(deployment.ops.get(oldest))).data.length === 0;
  return runningOut(until("the backlog", isDrained, { everyMs: 250 }));
}

async function massCancel(contender) {
  await contender.issue(50_000, 1);
  return runningOut(ok(contender.deployment.desk.post("/v1/quotes/cancel", { counterpartyId: "c0" })));
}

/** A neighbour whose load is all inside the service. */
export const runningOut = (ended) => ({ ended, stop: () => ended.then(() => undefined) });

const CHANGES = {
  declines: [declines],
  orders: [placing("/v1/orders", TERMS), { expect: [201] }],
  requests: [
    placing("/v1/requests", { instrument: TERMS.instrument, quantity: "10", currency: "USD" }),
    { expect: [201] },
  ],
};

export const NEIGHBOURS = {
  "64-batches": newAccepts(64, 1000, 10_000),
  "64-batches-of-repeats": keeping(64, repeats),
  "1000-accepts": newAccepts(1000, 0, 4000),
  ...Object.fromEntries(
    Object.entries(CHANGES).flatMap(([name, how]) =>
      [300, 1000].map((count) => [`${count}-${name}`, keeping(count, ...how)]),
    ),
  ),
  "100-feed-readers": keeping(100, reading("/v1/events?limit=1000")),
  "1000-reads": keeping(1000, reading("/v1/quotes")),
  "1000-bad-keys": keeping(1000, badKeys, { expect: [401] }),
  "locked-counterparty": locked("counterparties where id = 'c0'"),
  "locked-instrument": locked(`instruments where symbol = '${OWN}'`),
  "100000-reserving": keeping(16, acceptsAmongReservations, { repeat: false }),
  "50000-backlog": backlog,
  "50000-mass-cancel": massCancel,
};
