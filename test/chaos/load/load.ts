import { setTimeout as sleep } from "node:timers/promises";
import { Random } from "../random.ts";
import { Clients } from "./clients.ts";
import { Desk, PARTNERS } from "./desk.ts";
import { Noise } from "./noise.ts";
import { Pricer } from "./pricer.ts";
import { Pruner } from "./pruner.ts";
import { Reader } from "./reader.ts";
import { Routes } from "./routes.ts";
import { Trading } from "./trading.ts";
import { Wire } from "./wire.ts";

/** Everyone who calls the service. */
export class Load {
  partners = new Map();
  #stopping = false;
  #work = new Set();
  /** When each client that is still at work began, oldest first. */
  #clients = new Set();

  constructor(rig, seed) {
    const { deployment, edges, history } = rig;
    Object.assign(this, { rig, deployment, history, seed, wire: new Wire(edges, history) });
    this.desk = new Desk(this);
    this.routes = new Routes(this);
    this.clients = new Clients(this);
    this.trading = new Trading(this);
    this.pricer = new Pricer(this);
  }

  /** With `noisy`, a noisy neighbour and `prune` join in. */
  async start({ noisy }) {
    const { desk, clients, trading, pricer, partners, seed } = this;
    const [noise, pruner] = noisy ? [new Noise(this), new Pruner(this)] : [];
    this.noise = noise;
    for (const id of PARTNERS) partners.set(id, await desk.onboard(new Random(seed, id), id));
    await pricer.onboard(new Random(seed, "pricer"));
    if (noisy) for (const party of [noise, pruner]) await party.onboard(new Random(seed, "noise"));
    const callers = [this.deployment.desk, ...PARTNERS.slice(0, 2).map((id) => partners.get(id))];
    this.readers = callers.map((caller, i) => new Reader(this.wire, new Random(seed, "reader", i), caller));
    for (const reader of this.readers) this.#track(reader.follow(() => this.#stopping));

    // New clients keep coming while earlier ones wait out a fault, but only so many: a slow machine gets less load.
    const flows = {
      bulk: { perSecond: 7, atOnce: 24, run: (random) => clients.bulk(random) },
      retail: { perSecond: 5, atOnce: 16, run: (random) => clients.retail(random) },
      lots: { perSecond: 2, atOnce: 4, run: (random) => trading.lot(random) },
      requests: { perSecond: 2, atOnce: 4, run: (random) => trading.request(random) },
      ticks: { perSecond: 4, atOnce: 8, run: (random) => pricer.burst(random) },
      late: { perSecond: 4, atOnce: 6, run: (random) => clients.lateCopies(random) },
      orders: { perSecond: 6, atOnce: 8, run: (random) => desk.order(random, partners.get(random.pick(PARTNERS))) },
      phone: { perSecond: 2, atOnce: 4, run: (random) => desk.book(random) },
      credit: { perSecond: 4, atOnce: 2, run: (random) => desk.moveCreditLimit(random) },
      position: { perSecond: 0.5, atOnce: 1, run: (random) => desk.movePositionLimit(random) },
      settlements: { perSecond: 1, atOnce: 2, run: (random) => desk.settleLatest(random) },
      massCancels: { perSecond: 0.5, atOnce: 1, run: (random) => desk.massCancel(random) },
      halts: { perSecond: 0.2, atOnce: 1, run: (random) => desk.halt(random) },
      suspensions: { perSecond: 0.2, atOnce: 1, run: (random) => desk.suspend(random) },
      ...(noisy && { noise: { perSecond: 0.25, atOnce: 2, run: (random) => noise.burst(random) } }),
    };
    for (const [name, flow] of Object.entries(flows)) this.#track(this.#pace(name, flow));
    if (noisy) this.#track(pruner.run(new Random(seed, "prune"), () => this.#stopping));
  }

  /** Runs a client, which uses only quotes that it issues itself, or that have an outcome. */
  asClient(run) {
    const client = { began: Date.now() };
    this.#clients.add(client);
    return run().finally(() => this.#clients.delete(client));
  }

  /** No client will come back to a quote that ended before this time with no accept. */
  get horizon() {
    const [oldest] = this.#clients;
    return oldest?.began ?? Date.now();
  }

  /** Lets no new client start. */
  stop() {
    this.#stopping = true;
  }

  get idle() {
    return this.#work.size === 0;
  }

  async #pace(name, { perSecond, atOnce, run }) {
    let active = 0;
    for (let started = 0; !this.#stopping; await sleep(1000 / perSecond)) {
      if (active === atOnce) continue;
      active++;
      const random = new Random(this.seed, name, started++);
      this.#track(this.asClient(() => run(random)).finally(() => active--));
    }
  }

  #track(work) {
    this.#work.add(work);
    work
      .catch((error) => this.wire.halted || this.wire.unexpected(`a client could not go on: ${error.stack}`))
      .finally(() => this.#work.delete(work));
  }
}
