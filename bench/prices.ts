import { setTimeout as sleep } from "node:timers/promises";
import { Firmquote } from "../src/client/index.ts";
import { ok } from "../test/support/caller.ts";
import { withContender, withContenders } from "./contenders.ts";
import { compare, SHAPES } from "./load.ts";
import { median } from "./report.ts";
import { LIVE, ROUNDS, recordGrowth, replaceAll, streamReplaces } from "./storage.ts";

const TURNS = 4;
const TICK_EVERY_MS = 100;
/** A large tick, and a batch of replaces, each make `LIVE` quotes for this many counterparties. */
const OWNERS = 10;

/** What a tick costs in time and in bytes, beside what a desk would use in its place. */
export async function prices({ seconds, record }) {
  await withContenders([["firmquote"], ["firmquote"]], (contenders) => rates(contenders, seconds, record));
  await withContenders([["firmquote"], ["released"]], (contenders) => latencies(contenders, seconds, record));
  await streamReplaces("a replaced quote", record);
  await withContender("firmquote", {}, async (contender) => {
    const tick = await ticker(contender, OWNERS, LIVE / 2 / OWNERS);
    await recordGrowth(contender, "a ticked quote", LIVE * ROUNDS, record, async () => {
      for (let round = 0; round < ROUNDS; round++) await tick();
    });
  });
}

/** Sets two-way prices for counterparties from `first` on, and gives a function that moves them all. */
async function ticker(contender, owners, instruments, first = 0) {
  const names = [];
  for (let i = first; i < first + owners; i++) {
    const { id: counterpartyId } = await contender.owner(i);
    names.push(...Array.from({ length: instruments }, (_, n) => ({ counterpartyId, instrument: `I${n}` })));
  }
  let round = 0;
  async function tick() {
    const [bid, offer] = [100, 101].map((price) => ({ price: `${price}.${++round % 100}1`, quantity: "50" }));
    const prices = names.map((name) => ({ ...name, currency: "USD", bid, offer }));
    const body = { asOf: new Date(), ttlSeconds: 3600, prices };
    const { results } = await ok(contender.deployment.desk.post("/v1/prices", body));
    if (results.some(({ offer }) => offer?.status !== "open")) throw new Error("A price was not set.");
    return results;
  }
  await tick();
  return tick;
}

async function replacer(contender, first) {
  let [quotes, round] = [await contender.issue(LIVE, OWNERS, first), 0];
  return async () => {
    quotes = await replaceAll(contender, quotes, `100.${++round % 100}1`, LIVE);
  };
}

/** Each connection moves quotes of its own, and waits for its answer before it moves them again. */
async function rates([ticking, replacing], seconds, record) {
  const sides = { ticks: [], "batch replaces": [] };
  for (let i = 0; i < SHAPES.batch.connections; i++) {
    sides.ticks.push(await ticker(ticking, OWNERS, LIVE / 2 / OWNERS, i * OWNERS));
    sides["batch replaces"].push(await replacer(replacing, i * OWNERS));
  }
  const totals = Object.entries(sides).map(([name, movers]) => ({ name, movers, calls: 0, ms: 0 }));
  for (const { movers } of totals) await keepMoving(movers, seconds / 2);
  for (let turn = 0; turn < TURNS; turn++) {
    for (const total of totals) {
      const began = performance.now();
      total.calls += await keepMoving(total.movers, seconds / TURNS);
      total.ms += performance.now() - began;
    }
  }
  for (const { name, calls, ms } of totals) record(`quotes by ${name}`, { perSecond: (1000 * LIVE * calls) / ms });
}

async function keepMoving(movers, seconds) {
  const end = performance.now() + 1000 * seconds;
  let calls = 0;
  await Promise.all(
    movers.map(async (move) => {
      for (; performance.now() < end; calls++) await move();
    }),
  );
  return calls;
}

async function latencies([ours, released], seconds, record) {
  const [lone] = await compare([[released, SHAPES.lone]], { seconds: seconds / 2, warmupSeconds: seconds / 2 });
  record("released lone, beside ticks", lone);
  const cases = { "50 partners": [50, 1, 0], "one partner": [1, 50, 50] };
  for (const [name, [owners, instruments, first]] of Object.entries(cases)) {
    const [tick, partner] = [await ticker(ours, owners, instruments, first), await ours.owner(first + owners - 1)];
    await tickToToken(ours, tick, partner, { count: 50 * seconds, everyMs: 0 });
    const paced = { count: (1000 * seconds) / TICK_EVERY_MS, everyMs: TICK_EVERY_MS };
    record(`tick to token, ${name}`, await tickToToken(ours, tick, partner, paced));
  }
}

/** From sending a tick until a partner's stream has given it the last of its new tokens. */
async function tickToToken({ deployment }, tick, partner, { count, everyMs }) {
  const client = new Firmquote({ url: deployment.url, key: partner.secret });
  while (await deployment.count("unsequenced_events")) await sleep(10);
  const { next: after } = await ok(partner.get("/v1/events?after=now"));
  const events = client.streamEvents({ after, types: ["quote.issued"] });
  const sides = 2 * (await ok(partner.get("/v1/prices"))).data.length;
  async function receive() {
    const tokens = new Set();
    while (tokens.size < sides) tokens.add((await events.next()).value.data.token);
    return { tokens, at: performance.now() };
  }

  const [times, began] = [[], performance.now()];
  while (times.length < count) {
    const receiving = receive();
    await sleep(Math.max(1, began + (times.length + 1) * everyMs - performance.now()));
    const sentAt = performance.now();
    const [results, { tokens, at }] = await Promise.all([tick(), receiving]);
    if (!tokens.has(results.at(-1).offer.token)) throw new Error("The feed gave another tick's tokens.");
    times.push(at - sentAt);
  }
  await events.return();
  return { p50: median(times), p99: times.sort((a, b) => a - b)[Math.ceil(times.length * 0.99) - 1] };
}
