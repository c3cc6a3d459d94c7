import { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { watched } from "../../support/watched-caller.ts";
import { HEAD_START_MS } from "../checker/arrival.ts";
import { times } from "../random.ts";
import { unhinderedTime } from "../stopwatch.ts";
import { SAFE_TERMS } from "./desk.ts";

const [NOISY, QUIET] = ["willow", "rowan"];
/** Each flood is well past the bound of its lane. */
const FLOODS = { batches: 48, declines: 320, reads: 320 };
/** Of the accepts in a batch, so many are new, and the rest repeats. That weighs as much on an edge, and less on the books. */
const [BATCH, NEW_IN_BATCH] = [1000, 10];
/** After this long by the clock, a head start is cut short, and is not judged. */
const MOST_LEAD_MS = 4000;
const PATIENT_MS = 15_000;

/** One counterparty floods an edge, while accepts on that edge get a head start on the withdrawals of their quotes. */
export class Noise {
  #floods = [];
  /** Accepts that have their outcomes. */
  #repeats;

  constructor({ wire, history, desk, routes, partners, rig }) {
    Object.assign(this, { wire, history, desk, routes, partners, rig });
  }

  async onboard(random) {
    for (const id of [NOISY, QUIET]) this.partners.set(id, await this.desk.onboard(random, id));
    const quotes = await this.#issue(random, NOISY, BATCH);
    await this.routes.batch(random, quotes, "wait=4");
    this.#repeats = quotes.map(({ token }) => JSON.stringify({ token }));
  }

  /** The kinds are dealt like cards. */
  burst(random) {
    if (this.#floods.length === 0) {
      this.#floods = random.shuffled([this.#batches(NEW_IN_BATCH), this.#batches(0), this.#declines, this.#reads]);
    }
    return this.#burst(random, this.#floods.pop());
  }

  floodOfBatches = (random) => this.#burst(random, this.#batches(NEW_IN_BATCH));

  async #burst(random, prepare) {
    const flood = await prepare(random);
    const quotes = [...(await this.#issue(random, QUIET, 4)), ...(await this.#issue(random, NOISY, 2))];
    const edges = random.shuffled(this.rig.edges);
    const [slot, other] = edges[0].running ? edges : edges.toReversed();
    const agents = times(2, () => new Agent({ keepAlive: true, maxFreeSockets: Number.POSITIVE_INFINITY }));
    const [noisy, racing] = agents;
    try {
      await Promise.all([
        this.#connect(random, slot, noisy, flood.size),
        this.#connect(random, slot, racing, quotes.length),
      ]);
      const flooding = flood.send({ slot, caller: watched(this.partners.get(NOISY), noisy), timeoutMs: PATIENT_MS });
      const races = quotes.map(async (quote, i) => {
        const choices = random.fork();
        await sleep(choices.between(0, 200));
        await this.#headStart(choices, quote, { slot, agent: racing, withdrawAt: i % 3 ? other : slot });
      });
      const [answers] = await Promise.all([flooding, ...races]);
      // Only now, since reading them keeps this process busy.
      flood.hear?.(answers);
    } finally {
      for (const agent of agents) agent.destroy();
    }
  }

  /** A busy edge takes up new connections slowly, and a request has not arrived while its connection waits. */
  #connect(random, slot, agent, count) {
    const caller = watched(this.partners.get(QUIET), agent);
    const probe = { slot, caller, method: "GET", path: "/healthz", expect: [200], timeoutMs: PATIENT_MS };
    return Promise.all(times(count, () => this.wire.send(random, probe)));
  }

  async #headStart(random, quote, { slot, agent, withdrawAt }) {
    const { history, routes, desk, rig } = this;
    const sender = watched(this.partners.get(quote.counterpartyId), agent);
    let call;
    const caller = { call: (...request) => (call = sender.call(...request)) };
    const [startedAt, pids] = [Date.now(), [slot.running?.pid, rig.stores.redis.pid]];
    const accepting = routes.single(random, quote, { slot, caller, timeoutMs: PATIENT_MS });
    if (!call) return accepting; // The edge is down.

    await call.written;
    const leadMs = await unhinderedTime(pids, HEAD_START_MS, MOST_LEAD_MS);
    // An overloaded machine can cost an edge its connection to Redis with no fault at all.
    const ready = await this.wire.send(random, {
      slot: withdrawAt,
      caller: desk.deployment.ops,
      method: "GET",
      path: "/readyz",
      expect: [200],
    });
    const withdrawalSentAt = Date.now();
    await desk[random.pick(["cancel", "replace"])](random, quote, { slot: withdrawAt });
    const withdrawalAnsweredAt = Date.now();
    if ([200, 202].includes(await accepting) && ready?.body.redis) {
      history.headStarts.push({ quoteId: quote.id, startedAt, leadMs, withdrawalSentAt, withdrawalAnsweredAt });
    }
  }

  // Each of these prepares a flood: `{size, send, hear}`. Nothing in one is sent again after a 429.

  #batches = (newInEach) => async (random) => {
    const quotes = newInEach ? await this.#issue(random, NOISY, newInEach * FLOODS.batches) : [];
    const batches = times(FLOODS.batches, (i) => {
      const fresh = quotes.slice(i * newInEach, (i + 1) * newInEach);
      const items = [...fresh.map(({ token }) => JSON.stringify({ token })), ...this.#repeats.slice(fresh.length)];
      return { fresh, request: { path: "/v1/accepts/batch", body: `{"accepts":[${items}]}`, expect: [200] } };
    });
    return {
      size: batches.length,
      send: (options) =>
        Promise.all(
          batches.map(({ fresh, request }) => this.routes.send("flood", random, fresh, { ...request, ...options })),
        ),
      hear: (answers) => answers.map((answer, i) => this.routes.hearBatch(batches[i].fresh, answer)),
    };
  };

  #declines = async (random) => {
    const quotes = await this.#issue(random, NOISY, FLOODS.declines);
    const decline = (options) => (quote) => this.desk.declineUnlessRefused(random, quote, options);
    return { size: quotes.length, send: (options) => Promise.all(quotes.map(decline(options))) };
  };

  #reads = async (random) => {
    const read = (options) => () => {
      const path = random.pick(["/v1/events", "/v1/quotes", "/v1/trades", "/v1/accepts"]);
      return this.wire.send(random, { method: "GET", path, expect: [200], ...options });
    };
    return { size: FLOODS.reads, send: (options) => Promise.all(times(FLOODS.reads, read(options))) };
  };

  #issue = (random, owner, count) => this.desk.issue(random, owner, count, () => SAFE_TERMS);
}
