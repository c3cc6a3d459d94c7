import type { Order, Side, Trade } from "../../client/index.ts";
import type { Fault } from "./faults.ts";

// All that the judge knows of a run. Times are in milliseconds since the sandbox was ready.

/** Something for the partner to do once, as `GET /sandbox/tasks` shows it. */
export type Task = { reference: string; instrument: string; side: Side; quantity: string; currency: string } & (
  | { kind: "accept" }
  | { kind: "order"; price: string; expiresAt: string }
);

/** An accept or an order. Every repeat has the same `id`: the quote's, or the order's `Idempotency-Key`. */
export interface Decision {
  kind: Task["kind"];
  id: string;
  reference?: string;
}

/** A call by the partner, or a webhook's delivery to the partner. */
export interface Call {
  number: number;
  /** Such as `POST /v1/accepts`. */
  route: string;
  /** With its question mark. */
  query?: string;
  at: number;
  /** When its connection was done with it, answered or not. */
  endedAt?: number;
  /** How often the command had been restarted by then. */
  restarts: number;
  decisions: Decision[];
  fault?: Fault;
  /** It was met with silence, and reached the desk after another decision for its task. */
  cameLate?: boolean;
  /** The order that the edge answered with, whether or not the partner got that answer. */
  orderId?: string;
  /** What the partner was given, or for a delivery gave. Only firmquote's own errors have a `problem`. */
  answer?: { at: number; status: number; problem?: { code: string; detail: string; retryAfterMs: number } };
  /** The facts that the partner was first given by this call. See facts.ts. */
  told: string[];
  /** The amendments that the partner would have been given, had this call not been cut. */
  cut: string[];
}

export interface Amendment {
  tradeId: string;
  version: number;
  at: number;
}

export interface Run {
  tasks: Task[];
  calls: Call[];
  amendments: Amendment[];
}

export interface Books {
  trades: Trade[];
  orders: Order[];
}

export const FEED = "GET /v1/events";
export const DELIVERY = "webhook";
export const FORGED_DELIVERY = "forged webhook";

export const isDelivery = ({ route }: Call) => route === DELIVERY || route === FORGED_DELIVERY;

export class Recorder implements Run {
  readonly tasks: Task[] = [];
  readonly calls: Call[] = [];
  readonly amendments: Amendment[] = [];
  restarts = 0;
  readonly #told = new Set<string>();
  readonly #startedAt = performance.now();

  now = () => Math.round(performance.now() - this.#startedAt);

  knows = (fact: string) => this.#told.has(fact);

  open(route: string, decisions: Decision[] = []): Call {
    const { restarts, calls } = this;
    const call = { number: calls.length + 1, route, at: this.now(), restarts, decisions, told: [], cut: [] };
    calls.push(call);
    return call;
  }

  tell(call: Call, facts: string[]): void {
    for (const fact of facts) {
      if (!this.knows(fact)) call.told.push(fact);
      this.#told.add(fact);
    }
  }
}
