import { setTimeout as sleep } from "node:timers/promises";
import { ok } from "../../test/support/caller.ts";
import { median } from "../report.ts";

export const TIMED_CALLS = ["accept", "cancel", "halt"];

/** One call is sent this often, of each kind in turn. */
const EVERY_MS = 20;
/** It also opens the connections that overlapping calls will need. */
const WARM_UP_SENDERS = 32;
/** Nobody is quoted in it, so a halt of it stops nothing. */
const UNUSED = "UNUSED";

/** Those whom a neighbour must not hold up: the counterparty c1, which accepts, and the desk, which cancels and halts. */
export class Bystanders {
  #quotes = [];

  constructor(contender) {
    this.contender = contender;
  }

  /** Warms the processes up for `seconds`, and issues the quotes for timing that lasts `timedSeconds` in all. */
  async prepare(seconds, timedSeconds) {
    await ok(this.contender.deployment.desk.put(`/v1/instruments/${UNUSED}`, {}));
    for (const deadline = performance.now() + seconds * 1000; performance.now() < deadline; ) {
      this.#quotes = await this.contender.issue(8 * WARM_UP_SENDERS, 1, 1);
      const sender = async (_, first) => {
        for (let n = first; this.#quotes.length > 0; n++) await this.#send(TIMED_CALLS[n % TIMED_CALLS.length]);
      };
      await Promise.all(Array.from({ length: WARM_UP_SENDERS }, sender));
    }
    this.#quotes = await this.contender.issue(Math.ceil((timedSeconds * 1000) / EVERY_MS), 1, 1);
  }

  /**
   * Gives the figures of each kind of call, over `seconds` or until the neighbour has `ended`. Calls go on a schedule,
   * whatever the answers do: one at a time, a stall of a second would count only once, and hide from the median.
   */
  async time(seconds, ended = undefined) {
    let over = false;
    const end = () => (over = true);
    ended?.then(end, end);
    const sent = Object.fromEntries(TIMED_CALLS.map((kind) => [kind, []]));
    const began = performance.now();
    for (let n = 0; n < TIMED_CALLS.length || (!over && n * EVERY_MS < seconds * 1000); n++) {
      await sleep(Math.max(0, began + n * EVERY_MS - performance.now()));
      const kind = TIMED_CALLS[n % TIMED_CALLS.length];
      sent[kind].push(this.#send(kind));
    }
    const figures = await Promise.all(
      TIMED_CALLS.map(async (kind) => [kind, figuresOf(await Promise.all(sent[kind]))]),
    );
    return Object.fromEntries(figures);
  }

  async #send(kind) {
    const { desk, caller } = this.contender.deployment;
    const quote = kind !== "halt" && this.#quotes.pop();
    const send = {
      accept: () => caller(quote.key).accept(quote),
      cancel: () => desk.post(`/v1/quotes/${quote.id}/cancel`),
      halt: () => desk.post("/v1/halts", { instrument: UNUSED, reason: "Benchmark" }),
    }[kind];
    const began = performance.now();
    const { status, body, text } = await send();
    const ms = performance.now() - began;
    const refused = [202, 429, 503].includes(status);
    if (!refused && (status >= 300 || body.status === "rejected"))
      throw new Error(`The ${kind} got ${status}: ${text}`);
    // Halts in force would pile up, and be a load of their own.
    if (status === 201) await desk.post(`/v1/halts/${body.id}/lift`);
    return { ms, refused };
  }
}

function figuresOf(answers) {
  const times = answers.map(({ ms }) => ms).sort((a, b) => a - b);
  const refused = answers.filter(({ refused }) => refused).length;
  return { p50: median(times), p99: times[Math.ceil(times.length * 0.99) - 1], refused };
}
