import { EventEmitter, once } from "node:events";
import { createServer, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { ok } from "../../test/support/caller.ts";
import { termsFor } from "../../test/support/deployment.ts";
import { fillTrades } from "../export.ts";
import { acceptsOf, addOwnInstrument, OWN } from "../neighbours/cases.ts";
import { startNoise } from "../neighbours/noise.ts";
import { meterCpu } from "../processes.ts";
import { timed } from "./measure.ts";

// Things that pile up, and must not slow what goes on beside them. A row's `prepare` makes that many, and gives a state,
// which may have a `stop`. Each of its `steps` takes the state and gives the milliseconds of one try; as `{time, beside}`
// it is tried beside a neighbour.

const LIFE = { ttlSeconds: 3600 };

/** One accept by c1. */
const accept =
  (terms = {}) =>
  async ({ contender }) => {
    const [quote] = await contender.issue(1, 1, 1, terms);
    return timed(async () => {
      const { status, reason } = await ok(contender.deployment.caller(quote.key).accept(quote));
      if (status !== "accepted") throw new Error(`An accept was ${reason ?? status}.`);
    });
  };

/** Replaces the first of the state's `live` quotes. A price that rises needs more credit. */
const replace = (rise) => (state) =>
  timed(async () => {
    const [{ id, price }] = state.live;
    const changes = { price: String(Number(price) + rise), ...LIFE };
    state.live[0] = await ok(state.contender.deployment.desk.post(`/v1/quotes/${id}/replace`, changes));
  });

/** Replaces all these quotes again and again, up and down, until there have been `count` replaces. Gives the last. */
async function stream({ deployment }, quotes, count) {
  let live = quotes;
  for (let round = 0; round * live.length < count; round++) {
    const replacements = live.map(({ id }) => ({ id, price: String(1 + (round % 2)), ...LIFE }));
    ({ results: live } = await ok(deployment.desk.post("/v1/quotes/replace", { replacements })));
    const failed = live.find(({ status }) => status !== "open");
    if (failed) throw new Error(`A replace failed: ${failed.detail}`);
  }
  return live;
}

const halts = {
  size: 1000,
  steps: {
    accept: accept(),
    issue: ({ contender }) => timed(() => contender.issue(1, 1, 1)),
  },
  /** By SQL, since a call for each can take minutes. */
  async prepare(contender, count) {
    const { deployment } = contender;
    await deployment.sql(`
      with begun as (
        insert into mass_cancels (stamp, instrument, finished) select n, 'H' || n, true from generate_series(1, ${count}) n
        returning serial, instrument)
      insert into halts (id, mass_cancel, reason, created_at, scope_counterparty, scope_instrument)
      select gen_random_uuid(), serial, 'Closed', now(), '', instrument from begun`);
    await deployment.sql("analyze halts, mass_cancels");
    const { body } = await deployment.desk.post("/v1/quotes", termsFor(await contender.owner(0), { instrument: "H1" }));
    if (body.code !== "halted") throw new Error("The halts that were made by SQL are not in force.");
    return { contender };
  },
};

const awaitedRequests = {
  size: 50,
  steps: {
    /** From the desk's answer to the oldest request until its waiter has that. Another request then takes its place. */
    async answer({ contender, owner, waiting, ask }) {
      const { id, quoted } = waiting.shift();
      const ms = await timed(() => Promise.all([contender.deployment.quote(owner, { requestId: id }), quoted]));
      await ask();
      return ms;
    },
  },
  async prepare(contender, count) {
    const [owner, waiting, leaving] = [await contender.owner(0), [], new AbortController()];
    async function untilQuoted(id) {
      const options = { headers: { prefer: "wait=30" }, signal: AbortSignal.any([leaving.signal]) };
      for (let answer; answer?.body.status !== "quoted"; ) {
        answer = await owner.get(`/v1/requests/${id}`, options);
        if (answer.status === 429) await sleep(100);
        else await ok(answer);
      }
    }
    async function ask() {
      const { instrument, quantity, currency } = termsFor(owner);
      const { id } = await ok(owner.post("/v1/requests", { instrument, quantity, currency, ...LIFE }));
      const quoted = untilQuoted(id);
      quoted.catch(() => {}); // The step that awaits it reports a failure.
      waiting.push({ id, quoted });
    }
    while (waiting.length < count) await ask();
    return { contender, owner, waiting, ask, stop: () => leaving.abort() };
  },
};

/** From an issue until the one busy webhook has its event. */
const delivery = ({ contender, deliveries }) =>
  timed(() => Promise.all([once(deliveries, "/busy"), contender.issue(1, 1)]));

const quietWebhooks = {
  size: 300,
  steps: {
    delivery,
    /** Much of it is spent after the delivery. Linux counts it in hundredths of a second, so a try is of many. */
    async "Postgres's CPU for a delivery"(state) {
      const [count, readCpu] = [30, meterCpu({ postgres: state.contender.pids.postgres })];
      for (let n = 0; n < count; n++) await delivery(state);
      return readCpu().postgres / 1000 / count;
    },
  },
  async prepare(contender, count) {
    const deliveries = new EventEmitter();
    const receiver = createServer((request, response) => {
      request.resume();
      response.end();
      deliveries.emit(request.url);
    });
    await once(receiver.listen(0, "127.0.0.1"), "listening");
    async function add(path, owner, type) {
      const url = `http://127.0.0.1:${receiver.address().port}${path}`;
      const webhook = { url, counterpartyId: (await contender.owner(owner)).id, types: [type], allowPrivate: true };
      await ok(contender.deployment.desk.post("/v1/webhooks", webhook));
    }
    for (let n = 0; n < count; n++) await add("/quiet", 2 + Math.floor(n / 10), "trade.booked");
    await add("/busy", 0, "quote.issued");
    return { contender, deliveries, stop: () => receiver.close().closeAllConnections() };
  },
};

const page =
  (query) =>
  ({ contender, live }) =>
    timed(() => ok(contender.deployment.desk.get(`/v1/quotes?groupId=${live[0].groupId}${query}`)));

/** A ladder of prices that has been streamed, so that all but a hundred of its quotes have ended. */
const inAGroup = {
  size: 5000,
  steps: { "first page": page(""), "last page": page("&order=desc"), replace: replace(0) },
  async prepare(contender, count) {
    const ladder = { quotes: Array(100).fill(termsFor(await contender.owner(0))), exclusive: true };
    const { quotes } = await ok(contender.deployment.desk.post("/v1/quotes/batch", ladder));
    const live = await stream(contender, quotes, count - quotes.length);
    await contender.deployment.sql("vacuum analyze quotes");
    return { contender, live };
  },
};

/** The holder of the reservations accepts plain quotes, each of which is checked against them. */
async function holderAccepts({ contender }, seconds) {
  const quotes = await contender.issue(Math.ceil(200 + 1500 * seconds), 1, 0, { instrument: OWN });
  return startNoise(contender, { calls: acceptsOf(contender, quotes), inFlight: 4, expect: [200] });
}

const reserving = {
  size: 10_000,
  steps: {
    "same-size replace": replace(0),
    "another's accept": { time: accept(), beside: holderAccepts },
  },
  async prepare(contender, count) {
    const terms = { instrument: OWN, reserve: true };
    await addOwnInstrument(contender);
    await contender.issue(count - 1, 1, 0, terms);
    return { contender, live: [await contender.deployment.quote(await contender.owner(0), terms)] };
  },
};

/** About 60 MB. */
const EXPORTED_TRADES = 300_000;
/** Five minutes for the whole, and still fast enough that the edge does not take the reader to have stalled. */
const EXPORT_BYTES_PER_MS = 200;

/** Reserving prices have been replaced that often since a slow reader began its export. */
const replacesDuringAnExport = {
  size: 15_000,
  steps: { "same-size replace": replace(0), "larger replace": replace(1) },
  async prepare(contender, count) {
    const { deployment } = contender;
    const reader = await deployment.counterparty({ id: "big" });
    await deployment.sql(fillTrades(EXPORTED_TRADES));
    await deployment.sql("vacuum analyze trades");
    const quotes = await deployment.quotes(await contender.owner(0), 500, { reserve: true });
    const headers = { authorization: `Bearer ${reader.secret}`, accept: "text/csv" };
    const [response] = await once(get(`${deployment.url}/v1/trades`, { headers }), "response");
    void readSlowly(response);
    function stop() {
      const wasOpen = response.statusCode === 200 && !response.destroyed;
      response.destroy();
      if (!wasOpen) throw new Error("The export did not stay open.");
    }
    return { contender, live: await stream(contender, quotes, count), stop };
  },
};

async function readSlowly(response) {
  try {
    for await (const piece of response) await sleep(piece.length / EXPORT_BYTES_PER_MS);
  } catch {} // `stop` reports an export that broke off.
}

export const TENFOLD = {
  halts,
  "awaited-requests": awaitedRequests,
  "quiet-webhooks": quietWebhooks,
  "in-a-group": inAGroup,
  reserving,
  "replaces-during-an-export": replacesDuringAnExport,
};
