import { setImmediate as nextTurn } from "node:timers/promises";
import type { Caller } from "../../access/caller.ts";
import { BOUNDS, CONNECTIONS, WAITS } from "../../platform/bounds.ts";
import { Outage } from "../../platform/errors.ts";
import type { Turn } from "../../platform/lanes.ts";
import { Lanes } from "../../platform/lanes.ts";
import { Refusal } from "../../platform/refusal.ts";
import { Headroom } from "./headroom.ts";

/** What a call does. Each kind has a lane of its own for each party, so a party's reads cannot crowd out its accepts. */
export type Traffic =
  | "accepts"
  | "changes"
  | "reads"
  /** A read that waits for an outcome or an event. */
  | "waits"
  /** A change by which the desk may stop something: a cancel, a halt, a suspension or a revocation. */
  | "brakes";

/** Who is calling: a counterparty's id, which takes in its links and relays, or one of these. No id has a space. */
export const PARTIES = {
  desk: " desk",
  ops: " ops",
  stranger: " stranger",
  page: (name: string) => ` page ${name}`,
  /** Whoever calls a relay's URL, until the delivery's signature has been checked, or holds a counterparty's ended key. */
  unverified: (id: string) => ` unverified ${id}`,
};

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
/** A call is quiet if its party, with it, has no more than this open. */
const QUIET = 10 * OPEN_CALL;

// The longest that a full lane rests to leave headroom. After a turn, it is a multiple of the time that the turn took.
// After an answer it is a fixed time, since the cost of an answer is the request that its caller sends next.
const REST_PER_WORK = 3;
const ANSWER_REST_MS = { call: 8, item: 0.25 };

/** A call is weighed by its length, so that one past its bound is refused before its body is read. */
export function weigh(traffic: Traffic, isBatch: boolean, bytes: number): number {
  const calls = Math.max(1, Math.ceil(bytes / CALL_BYTES));
  if (traffic !== "accepts") return calls;
  const items = isBatch ? Math.floor(bytes / ITEM_BYTES) : BOUNDS.singleAccept * calls;
  return Math.min(Math.max(items, BOUNDS.singleAccept), BOUNDS.batch);
}

/** One call's place in its lane. */
export interface Ticket {
  /** Queues an accept for its stamp from Redis, and any other call for a shared Postgres connection. */
  turn: Turn;
  /** The same for a link's read, which first queues for one of the seats that all links share. */
  linkTurn: Turn;
  /** Queues for a connection that is kept for brakes. Each kind of brake is a lane. */
  brakeTurn(kind: string): Turn;
  /** For accepts: resolves when their outcomes may be sent. */
  answerTurn(): Promise<void>;
  /** For a body of unknown length, as it comes. It throws if the call is now past its bound. */
  grow(weight: number): void;
  /** For a call whose sender is known only from its body, before its first turn. It throws if that party has no room. */
  moveTo(party: string): void;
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
  /** By party, the weight of the calls that have not had their first turn. */
  readonly #inLane: Record<Traffic, Weights> = {
    accepts: new Weights(),
    changes: new Weights(),
    reads: new Weights(),
    waits: new Weights(),
    brakes: new Weights(),
  };
  /** By party, the weight of all calls that have not been answered. */
  readonly #open = new Weights();
  readonly #headroom = new Headroom();
  readonly #stamping = new Lanes({ seats: BOUNDS.batch, ...timingOut("Redis") });
  readonly #shared = new Lanes({
    seats: CONNECTIONS.lanes.all,
    seatsOf: (lane) => CONNECTIONS.lanes[lane.startsWith(PARTIES.desk) ? "desk" : "other"],
    ...timingOut("Postgres"),
  });
  /** Hundreds of counterparties' pages would together outvote the desk's one lane, and starve the ticks that they show. */
  readonly #linkReads = new Lanes({ seats: CONNECTIONS.pages, seatsOf: () => 1, ...timingOut("Postgres") });
  /** Outcomes come hundreds at a time, and each answer brings its caller's next request. So a flood is paced here. */
  readonly #answering = new Lanes({
    seats: BOUNDS.answersPerTurn.all,
    seatsOf: () => BOUNDS.answersPerTurn.lane,
    ...timingOut("Redis"),
  });
  readonly #brakes = new Lanes({
    seats: CONNECTIONS.brakes.all,
    seatsOf: () => CONNECTIONS.brakes.kind,
    ...timingOut("Postgres"),
  });

  /** Throws a 429 if the party has no room for this call. */
  admit(firstParty: string, traffic: Traffic, firstWeight: number): Ticket {
    let party = firstParty;
    const inLane = this.#inLane[traffic];
    let [weight, openWeight, isInLane] = [0, 0, true];
    const grow = (to: number) => {
      if (to <= weight) return;
      const moreOpen = Math.max(to, OPEN_CALL) - openWeight;
      this.#refuseIfFull(party, traffic, to - weight, moreOpen);
      inLane.add(party, to - weight);
      this.#open.add(party, moreOpen);
      [weight, openWeight] = [to, openWeight + moreOpen];
    };
    const leaveLane = () => {
      if (isInLane) inLane.add(party, -weight);
      isInLane = false;
    };
    grow(firstWeight);
    this.#noteIfQuiet(party, weight);

    const sharedLane = () => `${party} ${traffic === "reads" || traffic === "waits" ? "reads" : "changes"}`;
    const rest = (workMs: number) =>
      party === PARTIES.desk ? 0 : this.#headroom.restMsFor(party, REST_PER_WORK * workMs);
    let answerTurn: Promise<void> | undefined;
    // A stamped accept leaves its lane. But a flooding party's stays until its turn to be answered, which it queues for
    // now: so the lane fills, and the rest of the flood gets 429.
    const afterStamp = () => {
      if (this.#open.of(party) <= BOUNDS.flood) return leaveLane();
      answerTurn = this.#answerTurn(party, weight).then(leaveLane);
    };
    const turn: Turn = (work) =>
      traffic === "accepts"
        ? this.#stamping.run(party, weight, work).finally(afterStamp)
        : this.#shared.run(sharedLane(), 1, work, rest).finally(leaveLane);
    return {
      grow,
      moveTo: (sender) => {
        inLane.add(party, -weight);
        this.#open.add(party, -openWeight);
        const moved = weight;
        [party, weight, openWeight] = [sender, 0, 0];
        grow(moved);
        this.#noteIfQuiet(party, weight);
      },
      turn,
      linkTurn: (work) => this.#linkReads.run(party, 1, () => turn(work)),
      brakeTurn: (kind) => (work) => this.#brakes.run(kind, 1, work),
      answerTurn: () => answerTurn ?? this.#answerTurn(party, weight),
      close: () => {
        this.#open.add(party, -openWeight);
        // A call that needed no turn stays in its lane until the next turn of the event loop. Otherwise each would leave
        // before the next came in, and a flood of them would never be refused.
        if (isInLane) setImmediate(leaveLane);
      },
    };
  }

  #noteIfQuiet(party: string, weight: number): void {
    // Probes are always calling, and can wait. A delivery is noted once it is known whose it is.
    if (party.startsWith(PARTIES.page("")) || party.startsWith(PARTIES.unverified(""))) return;
    if (weight <= BOUNDS.singleAccept && this.#open.of(party) <= QUIET) this.#headroom.noteQuietCall(party);
  }

  /** If its turn does not come in time, the answer is sent all the same. */
  async #answerTurn(party: string, weight: number): Promise<void> {
    if (this.#open.of(party) <= QUIET || !this.#headroom.isNeededBeside(party)) return;
    const rest = () => this.#headroom.restMsFor(party, ANSWER_REST_MS.call + ANSWER_REST_MS.item * weight);
    await this.#answering.run(party, Math.ceil(weight / ITEMS_PER_ANSWER), nextTurn, rest).catch(() => {});
  }

  #refuseIfFull(party: string, traffic: Traffic, more: number, moreOpen: number): void {
    const inLane = this.#inLane[traffic];
    const share = BOUNDS.unstampedInAll / (inLane.size + (inLane.has(party) ? 0 : 1));
    const edgeIsFull = traffic === "accepts" && inLane.total + more > BOUNDS.unstampedInAll;
    const bound = edgeIsFull ? Math.min(share, BOUNDS.unstamped) : boundOf(party, traffic);
    if (inLane.of(party) + more > bound) throw tooMany(traffic);
    if (traffic !== "brakes" && this.#open.of(party) + moreOpen > BOUNDS.open) throw tooMany("calls");
  }
}

const tooMany = (what: string) =>
  new Refusal(
    "too_many_requests",
    `You have too many ${what} in flight. This one has done nothing: send it again shortly.`,
  );
