import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type IncomingHttpHeaders, type IncomingMessage, request, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { factsIn, fieldsOf } from "./facts.ts";
import type { FaultPlan } from "./faults.ts";
import { sendHalf } from "./loopback.ts";
import { type Call, DELIVERY, FORGED_DELIVERY, type Recorder } from "./record.ts";

/** A worker's own backoff would outlast a run. */
const RETRY_MS = 1000;
/** Within the five minutes for which receivers honour a signature. */
const ATTEMPTS = 120;
const TIMEOUT_MS = 15_000;

interface Needs {
  recorder: Recorder;
  plan: FaultPlan;
  released(): Promise<unknown>;
  onFault(call: Call): void;
  signal: AbortSignal;
}

/** Takes a worker's deliveries, and passes them on to the partner as they were signed, with the cuts and one forgery. */
export class WebhookForwarder {
  /** Where the partner listens. */
  target = "";
  #hasForged = false;

  constructor(private readonly needs: Needs) {}

  handle = async (delivery: IncomingMessage, response: ServerResponse): Promise<void> => {
    const body = await text(delivery);
    const headers = Object.fromEntries(Object.entries(delivery.headers).filter(([name]) => /^webhook-/.test(name)));
    await once(response.end(), "close");

    for (let attempt = 1; !(await this.#deliver(DELIVERY, headers, body)); attempt++) {
      if (attempt === ATTEMPTS) return;
      await sleep(RETRY_MS, undefined, { signal: this.needs.signal });
    }
    const event = fieldsOf(body);
    if (event.type === "trade.booked" && !this.#hasForged) {
      this.#hasForged = true;
      const forged = { ...event, id: randomUUID(), data: { ...fieldsOf(event.data), version: 1000, price: "0" } };
      await this.#deliver(FORGED_DELIVERY, { ...headers, "webhook-id": forged.id }, JSON.stringify(forged));
    }
  };

  /** Says whether the partner answered with a 2xx. */
  async #deliver(route: string, signature: IncomingHttpHeaders, body: string): Promise<boolean> {
    const { recorder, plan, released, onFault, signal } = this.needs;
    await released();
    const headers = { ...signature, "content-type": "application/json", "content-length": Buffer.byteLength(body) };
    const post = request(this.target, { method: "POST", headers, agent: false, timeout: TIMEOUT_MS, signal });
    post.on("error", () => {}).on("timeout", () => post.destroy());
    try {
      // Nothing is recorded or cut while nobody listens.
      await once((await once(post, "socket"))[0], "connect");
      const call = recorder.open(route);
      const facts = route === DELIVERY ? factsIn(body) : [];
      if (plan.cuts(call, facts)) {
        onFault(call);
        sendHalf(post, body);
        return false;
      }
      const [answer] = await once(post.end(body), "response");
      call.answer = { at: recorder.now(), status: answer.resume().statusCode };
      if (call.answer.status >= 300) return false;
      recorder.tell(call, facts);
      return true;
    } catch {
      return false;
    }
  }
}
