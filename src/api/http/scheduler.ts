import { setImmediate as nextTurn } from "node:timers/promises";
import type { Caller } from "../../access/caller.ts";
import { BOUNDS, CONNECTIONS, WAITS } from "../../platform/bounds.ts";
import { Outage } from "../../platform/errors.ts";
import type { Turn } from "../../platform/lanes.ts";
import { Lanes } from "../../platform/lanes.ts";
import { Refusal } from "../../platform/refusal.ts";

/** What a call does. Each kind has a lane of its own for each party, so a party's reads cannot crowd out its accepts. */
export type Traffic =
  | "accepts"
  | "changes"
  | "reads"
  /** A read that waits for an outcome or an event. */
  | "waits"
  /** A change of the desk's that may be a brake. */
  | "brakes";

/** Who is calling: a counterparty's id, which takes in its links and relays, or one of these. No id has a space. */
export const PARTIES = { desk: " desk", ops: " ops", stranger: " stranger", page: (name: string) => ` page ${name}` };

export const partyOf = (caller: Caller) => caller.counterpartyId ?? PARTIES[caller.role];

function boundOf(party: string, traffic: Traffic): number {
  if (traffic === "waits" || traffic === "brakes") return Number.POSITIVE_INFINITY;
  if (traffic === "accepts") return BOUNDS.unstamped;
  if (party === PARTIES.desk || party === PARTIES.ops) return BOUNDS.deskCalls;
  return party.startsWith(PARTIES.page("")) ? BOUNDS.pageCalls : BOUNDS.calls;
}

/** The shortest item of a batch of accepts: a token, in an object, with a comma. */
const ITEM_BYTES = 76;
/** Of any other body, this many bytes weigh as much as one call. */
const CALL_BYTES = 8192;
/** Against the bound on all that is open, a call weighs at least this: what it costs is mostly its connection. */
const OPEN_CALL = 10;

/** Sending this many outcomes of a batch costs about as much as sending one answer. */
const ITEMS_PER_ANSWER = 30;
/** An edge counts as shared for this long after calls from two parties. */
const COMPANY_MS = 5000;

/** A call is weighed by its length, so that one past its bound is refused before its body is read. */
export function weigh(traffic: Traffic, isBatch: boolean, bytes: number): number {
  const calls = Math.max(1, Math.ceil(bytes / CALL_BYTES));
  if (traffic !== "accepts") return calls;
  const items = isBatch ? Math.floor(bytes / ITEM_BYTES) : BOUNDS.singleAccept * calls;
  return Math.min(Math.max(items, BOUNDS.singleAccept), BOUNDS.batch);
}

/** One call's place in its lane. */
export interface Ticket {
  /** For accepts, at being stamped. For any other call, at the shared connections. */
  turn: Turn;
  /** At the connections for brakes, where each kind of brake is a lane. */
  brakeTurn(kind: string): Turn;
  /** For accepts: resolves when their outcomes may be sent. */
  answerTurn(): Promise<void>;
  /** For a body of unknown length, as it comes. It throws if the call is now past its bound. */
  grow(weight: number): void;
  close(): void;
}

class Weights extends Map<string, number> {
  total = 0;

  of(name: string): number {
    return this.get(name) ?? 0;
  }

  add(name: string, weight: number): void {
    this.total += weight;
    if (this.of(name) + weight > 0) this.set(name, this.of(name) + weight);
    else this.delete(name);
  }
}

const timingOut = (store: "Postgres" | "Redis") => ({
  timeoutMs: WAITS.turnMs,
  timedOut: () => new Outage(store, "earlier calls are still waiting for it"),
});

/**
 * Every call enters an edge here. It is refused if its lane is full. Otherwise it counts against that lane until its
 * first turn has ended, so a call that only waits for an outcome, an event or a locked row does not count.
 */
export class Scheduler {
  readonly #held: Record<Traffic, Weights> = {
    accepts: new Weights(),
    changes: new Weights(),
    reads: new Weights(),
    waits: new Weights(),
    brakes: new Weights(),
  };
  readonly #open = new Weights();
  readonly #stamping = new Lanes({ seats: BOUNDS.batch, ...timingOut("Redis") });
  readonly #shared = new Lanes({
    seats: CONNECTIONS.lanes.all,
    seatsOf: (lane) => CONNECTIONS.lanes[lane.startsWith(PARTIES.desk) ? "desk" : "other"],
    restAfter: (lane, workMs) => this.#restAfter(lane, workMs),
    ...timingOut("Postgres"),
  });
  /** Outcomes come hundreds at a time. Sent all at once, they would make every turn of the event loop a long one. */
  readonly #answering = new Lanes({ seats: BOUNDS.answersPerTurn, ...timingOut("Redis") });
  /** The party that called last, and when a call last came from another than the one before. */
  #latest = { party: "", changedAt: Number.NEGATIVE_INFINITY };
  readonly #brakes = new Lanes({
    seats: CONNECTIONS.brakes.all,
    seatsOf: () => CONNECTIONS.brakes.kind,
    ...timingOut("Postgres"),
  });

  /** Throws a 429 if the party has no room for this call. */
  admit(party: string, traffic: Traffic, firstWeight: number): Ticket {
    const held = this.#held[traffic];
    let [weight, openWeight, counts] = [0, 0, true];
    const grow = (to: number) => {
      if (to <= weight) return;
      const opening = Math.max(to, OPEN_CALL) - openWeight;
      this.#refuseIfFull(party, traffic, to - weight, opening);
      held.add(party, to - weight);
      this.#open.add(party, opening);
      [weight, openWeight] = [to, openWeight + opening];
    };
    const stopCounting = () => {
      if (counts) held.add(party, -weight);
      counts = false;
    };
    grow(firstWeight);
    if (party !== this.#latest.party) this.#latest = { party, changedAt: performance.now() };

    const sharedLane = `${party} ${traffic === "reads" || traffic === "waits" ? "reads" : "changes"}`;
    return {
      grow,
      turn: (work) =>
        (traffic === "accepts"
          ? this.#stamping.run(party, weight, work)
          : this.#shared.run(sharedLane, 1, work)
        ).finally(stopCounting),
      brakeTurn: (kind) => (work) => this.#brakes.run(kind, 1, work),
      answerTurn: () => this.#answering.run(party, Math.ceil(weight / ITEMS_PER_ANSWER), nextTurn).catch(() => {}),
      close: () => {
        this.#open.add(party, -openWeight);
        // A call that is answered without a turn counts until the event loop has been round, or nothing would bound those.
        if (counts) setImmediate(stopCounting);
      },
    };
  }

  /** Heavy work blocks the event loop. The rest after it leaves others a stretch in which each step is taken at once. */
  #restAfter(lane: string, workMs: number): number {
    const isShared = performance.now() - this.#latest.changedAt < COMPANY_MS;
    return isShared && workMs > WAITS.heavyTurnMs && !lane.startsWith(PARTIES.desk)
      ? Math.min(workMs, WAITS.maxRestMs)
      : 0;
  }

  #refuseIfFull(party: string, traffic: Traffic, more: number, opening: number): void {
    const held = this.#held[traffic];
    const share = BOUNDS.unstampedInAll / (held.size + (held.has(party) ? 0 : 1));
    const edgeIsFull = traffic === "accepts" && held.total + more > BOUNDS.unstampedInAll;
    const bound = edgeIsFull ? Math.min(share, BOUNDS.unstamped) : boundOf(party, traffic);
    if (held.of(party) + more > bound) throw tooMany(traffic);
    if (traffic !== "brakes" && this.#open.of(party) + opening > BOUNDS.open) throw tooMany("calls");
  }
}

const tooMany = (what: string) =>
  new Refusal(
    "too_many_requests",
    `You have too many ${what} in flight. This one has done nothing: send it again shortly.`,
  );
