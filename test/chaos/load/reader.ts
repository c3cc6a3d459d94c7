import { setTimeout as sleep } from "node:timers/promises";

/** The events whose data the checker replays. Of the others, ids are enough. */
const REPLAYED = /^(trade\.|accept\.|counterparty\.|instrument\.)/;
const PAGE = 1000;

/** Follows the event feed by its cursor, through whichever edge is up. */
export class Reader {
  /** The time of the last event that it has read. */
  reached = 0;
  #cursor = "";
  #events = [];
  #reading = Promise.resolve(0);

  constructor(wire, random, caller) {
    Object.assign(this, { wire, random, caller });
    wire.history.readers.push({
      name: caller.id ?? "the desk",
      counterpartyId: caller.id ?? null,
      events: this.#events,
    });
  }

  async follow(stopped) {
    while (!stopped()) if ((await this.#read("wait=1")) < PAGE) await sleep(100);
  }

  async catchUp() {
    while ((await this.#read("wait=0")) > 0);
  }

  /** One page at a time, whoever asks. */
  #read(prefer) {
    this.#reading = this.#reading.then(() => this.#readPage(prefer));
    return this.#reading;
  }

  async #readPage(prefer) {
    const { wire, random, caller } = this;
    const path = `/v1/events?limit=${PAGE}${this.#cursor && `&after=${encodeURIComponent(this.#cursor)}`}`;
    const { body } = await wire.insist(random, { caller, method: "GET", path, headers: { prefer }, expect: [200] });
    for (const { id, type, timestamp, data } of body.data) {
      // A tick whose answer was lost may have been superseded since, and then only the feed tells of its quotes.
      if (type === "quote.issued" && data.asOf) wire.history.sideSeen(data, Date.now());
      this.reached = Date.parse(timestamp);
      this.#events.push(!caller.id && REPLAYED.test(type) ? { id, type, data } : { id, type, subjectId: data.id });
    }
    this.#cursor = body.next;
    return body.data.length;
  }
}
