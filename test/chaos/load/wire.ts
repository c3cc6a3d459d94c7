import { createHash, randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { times } from "../random.ts";

/** Shorter than a long freeze, so that some requests are given up on and carried out all the same. */
const TIMEOUT_MS = 4500;
/** After this many time-outs in a row, it is the machine that is slow, and a change waits as long as it takes. */
const HASTY_TRIES = 2;
const PATIENT_MS = 30_000;

/** A digest stands in for each token and link secret, so that answers can be compared and written to a log. */
const withoutSecrets = (text) =>
  text.replace(/fq[tl]_[\w-]+/g, (secret) => createHash("sha256").update(secret).digest("hex").slice(0, 12));

/** How clients reach the edges. */
export class Wire {
  #halt = new AbortController();

  constructor(edges, history) {
    Object.assign(this, { edges, history });
  }

  /** Makes every client that is still trying throw. */
  halt = () => this.#halt.abort(new Error("The clients gave up waiting for the service."));

  get halted() {
    return this.#halt.signal.aborted;
  }

  backOff = (random) => sleep(random.between(100, 400));

  /** One request. It gives null if no answer came. Any status but 429, 503 and those in `expect` is an incident. */
  async send(random, { caller, method = "POST", path, body, expect, slot, timeoutMs = TIMEOUT_MS, ...options }) {
    this.#halt.signal.throwIfAborted();
    const { name, running } = slot ?? random.pick(this.edges.filter((edge) => edge.running)) ?? {};
    if (!running) return null;
    const sentAt = Date.now();
    const impatience = new AbortController();
    const timer = setTimeout(() => impatience.abort(), timeoutMs);
    try {
      const answer = await caller.call(method, path, body, {
        key: null,
        ...options,
        edge: running,
        signal: impatience.signal,
      });
      if (answer.status === 429) this.history.refused++;
      else if (answer.status !== 503 && !expect.includes(answer.status)) {
        this.unexpected(`${name} answered ${method} ${path} with ${answer.status} ${withoutSecrets(answer.text)}`);
      }
      return Object.assign(answer, { sentAt, answeredAt: Date.now() });
    } catch (error) {
      if (error instanceof SyntaxError) this.unexpected(`${name} answered ${method} ${path} with broken JSON`);
      return null;
    } finally {
      clearTimeout(timer);
    }
  }

  unexpected(text) {
    this.history.incident("no unexpected answer", `${new Date().toISOString()} ${text}`);
  }

  /** Sends a request until its result is known. A 429 says nothing of that: an earlier try may have arrived. */
  async insist(random, request) {
    for (let tries = 0; ; tries++) {
      const answer = await this.send(random, { timeoutMs: tries < HASTY_TRIES ? TIMEOUT_MS : PATIENT_MS, ...request });
      if (answer && answer.status < 500 && answer.status !== 429) return answer;
      await this.backOff(random);
    }
  }

  /**
   * Makes a change under one Idempotency-Key, sometimes with copies beside it. `again()` on the answer sends a late
   * copy. A repeated creation shows its resource as it is now, so of a 201 only the ids must stay the same.
   */
  async change(random, request) {
    const key = randomUUID();
    const repeat = { what: `${request.method ?? "POST"} ${request.path}`, answers: [] };
    const again = async () => {
      const answer = await this.insist(random, { ...request, key });
      const { status, text, body } = answer;
      const made = body.results ?? (status === 201 && (body.id ? [body] : body.quotes));
      const gist = made ? made.map(({ id, code }) => id ?? code).join() : text;
      repeat.answers.push(`${status} ${withoutSecrets(gist)}`);
      if (repeat.answers.length === 2) this.history.repeats.push(repeat);
      return answer;
    };
    const sentAt = Date.now();
    const [answer] = await Promise.all(times(random.chance(0.15) ? 2 : 1, again));
    return { ...answer, sentAt, again };
  }
}
