import type { ApiRequest } from "./connection.ts";
import { onAbort } from "./listen.ts";

// An edge bounds each counterparty's accepts, changes and reads in flight, and answers the excess with a 429 after about
// a second. A client that keeps within those bounds gets a burst through sooner.

const BOUNDS = { accepts: 4000, changes: 256, reads: 256, ticks: 600_000 };
/** By then a request has been stamped or refused, and at most waits for its answer. */
const COUNTS_FOR_MS = 1000;
/** The changes that a counterparty sends in volume. The desk's cancels are never held back. */
const COUNTERPARTY_CHANGE = /^\/v1\/(orders|requests)\b|\/decline$/;

type Lane = keyof typeof BOUNDS;

/** As the edge weighs it. */
function weigh({ method, path, waitSeconds }: ApiRequest, length: number): [Lane, weight: number] | undefined {
  if (method === "GET") return waitSeconds ? undefined : ["reads", 1];
  if (path === "/v1/accepts") return ["accepts", 4];
  if (path === "/v1/accepts/batch") return ["accepts", Math.min(Math.max(Math.floor(length / 76), 4), 1000)];
  // In bytes: three full batches at a time. A tick that waits too long for its turn in the edge only pulls.
  if (path === "/v1/prices") return ["ticks", Math.min(length, BOUNDS.ticks / 3)];
  return COUNTERPARTY_CHANGE.test(path) ? ["changes", 1] : undefined;
}

export class Throttle {
  readonly #lanes = {
    accepts: { inFlight: 0, queue: [] as Waiter[] },
    changes: { inFlight: 0, queue: [] as Waiter[] },
    reads: { inFlight: 0, queue: [] as Waiter[] },
    ticks: { inFlight: 0, queue: [] as Waiter[] },
  };

  /** Sends at once if there is room, and otherwise in its turn or when the signal aborts. `length` is of the body. */
  run<T>(request: ApiRequest, length: number, signal: AbortSignal | undefined, send: () => Promise<T>): Promise<T> {
    const [name, weight = 0] = weigh(request, length) ?? [];
    if (!name) return send();
    const lane = this.#lanes[name];
    return new Promise((resolve, reject) => {
      const waiter = { weight, start };
      const stopListening = onAbort(signal, start);
      const startNext = () => {
        while (lane.queue[0] && lane.inFlight + lane.queue[0].weight <= BOUNDS[name]) lane.queue[0].start();
      };
      function start() {
        stopListening();
        lane.queue.splice(lane.queue.indexOf(waiter), 1);
        lane.inFlight += weight;
        let counted = weight;
        const timer = setTimeout(stopCounting, COUNTS_FOR_MS);
        function stopCounting() {
          clearTimeout(timer);
          lane.inFlight -= counted;
          counted = 0;
          startNext();
        }
        send().then(resolve, reject).finally(stopCounting);
      }
      lane.queue.push(waiter);
      startNext();
    });
  }
}

interface Waiter {
  weight: number;
  start(): void;
}
