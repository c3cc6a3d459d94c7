import { Random } from "../random.ts";
import { isAmendment } from "./facts.ts";
import type { Call, Decision, Recorder, Run } from "./record.ts";

/** Each fault, and what it does to a call. A run must meet them all. */
export const FAULTS = {
  lost_accept: "the accept was committed, and its answer lost",
  lost_order: "the order was committed, and its answer lost",
  twice: "delivered twice",
  silence: "met with silence",
  pending: "answered 202 pending",
  busy: "answered 429, with Retry-After",
  unavailable: "committed, and answered 503, with Retry-After",
  gateway: "committed, and answered by a proxy's 504 page",
  portal: "swallowed, and answered by a proxy's 200 page",
  kill: "the accept was committed, and the command killed before the answer",
  cut: "cut off in the middle of an amendment",
};
export type Fault = keyof typeof FAULTS;

/** The faults that fit only one kind of decision. */
const ONLY_FOR: Partial<Record<Fault, Decision["kind"]>> = {
  lost_accept: "accept",
  lost_order: "order",
  pending: "accept",
  kill: "accept",
};

/** The seed picks one, so that a short fixed pause does not pass for reading the header. */
const RETRY_AFTER_SECONDS = [4, 2, 3];
/** A repeat is early only by more than this, since timers are not exact. */
export const EARLY_BY_MS = 100;

/** What every decision meets in its turn. Kills and cuts are aimed apart. */
const DECK = (Object.keys(FAULTS) as Fault[]).filter((fault) => fault !== "kill" && fault !== "cut");
const DECISIONS_BEFORE_KILL = 4;
const SHARE_OF_OTHER_CALLS = 0.05;

/** The faults that no task's decision has met, and `cut` if no amendment was cut. */
export function unmetFaults({ calls }: Run, withKill: boolean): Fault[] {
  const met = new Set(calls.filter((call) => call.decisions.length > 0 || call.cut.length > 0).map((it) => it.fault));
  return (Object.keys(FAULTS) as Fault[]).filter((fault) => !met.has(fault) && (withKill || fault !== "kill"));
}

/**
 * Chooses the faults. The first call of each task's decision takes the next fault that fits from a shuffled deck, and
 * its repeats go through. So a partner meets every fault within about a dozen tasks, however fast or slow it is.
 */
export class FaultPlan {
  readonly retryAfterSeconds: number;
  #deck: Fault[];
  #stopped = false;
  readonly #shuffler: Random;
  readonly #otherCalls: Random;
  readonly #seen = new Set<string>();
  readonly #refusals = new Map<string, { fault: Fault; until: number }>();
  readonly #cut = new Set<string>();

  constructor(
    seed: number,
    withKill: boolean,
    private readonly recorder: Recorder,
  ) {
    this.retryAfterSeconds = RETRY_AFTER_SECONDS[seed % RETRY_AFTER_SECONDS.length] as number;
    this.#shuffler = new Random(seed, "deck");
    this.#otherCalls = new Random(seed, "other calls");
    this.#deck = this.#shuffler.shuffled(DECK);
    if (withKill) this.#deck.splice(DECISIONS_BEFORE_KILL, 0, "kill");
  }

  stop(): void {
    this.#stopped = true;
  }

  /** A fault for this call. If the edge's answer leaves it nothing to hide, `putBack` keeps it for the next decision. */
  take({ decisions, route, at }: Call): Fault | undefined {
    if (this.#stopped || !route.includes(" /v1/")) return undefined;
    if (decisions.length === 0) {
      return this.#otherCalls.chance(SHARE_OF_OTHER_CALLS) ? this.#otherCalls.pick(["busy", "portal"]) : undefined;
    }
    const isTask = ({ reference }: Decision) => this.recorder.tasks.some((task) => task.reference === reference);
    const first = decisions.find((decision) => !this.#seen.has(decision.id) && isTask(decision));
    for (const { id } of decisions) this.#seen.add(id);
    if (!first) return decisions.map(({ id }) => this.#refusals.get(id)).find((it) => it && at < it.until)?.fault;

    if (this.#deck.length === 0) this.#deck = this.#shuffler.shuffled(DECK);
    // Once a trade has been amended, the partner has something to forget, and the desk something to change behind its back.
    const isDue = (fault: Fault) => fault !== "kill" || this.recorder.amendments.length > 0;
    const index = this.#deck.findIndex((fault) => isDue(fault) && (ONLY_FOR[fault] ?? first.kind) === first.kind);
    return index < 0 ? undefined : this.#deck.splice(index, 1)[0];
  }

  putBack(fault: Fault): void {
    this.#deck.unshift(fault);
  }

  /** As a server that is really busy would, it refuses the repeats that come before the first Retry-After is over. */
  refuseRepeats({ decisions }: Call, fault: Fault): void {
    const until = this.recorder.now() + this.retryAfterSeconds * 1000 - EARLY_BY_MS;
    for (const { id } of decisions) if (!this.#refusals.has(id)) this.#refusals.set(id, { fault, until });
  }

  /** Whether to cut what holds these facts, which it then notes in the call. Each amendment is cut once. */
  cuts(call: Call, facts: string[]): boolean {
    const news = facts.filter((fact) => isAmendment(fact) && !this.#cut.has(fact));
    if (this.#stopped || call.decisions.length > 0 || news.length === 0) return false;
    for (const fact of news) this.#cut.add(fact);
    call.fault = "cut";
    call.cut = [...new Set(news)];
    return true;
  }
}
