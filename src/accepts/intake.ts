import { Outage } from "../lib/errors.ts";
import { reportUnlessOutage } from "../lib/internal-errors.ts";
import type { Log } from "../lib/log.ts";
import { pack } from "../lib/pack.ts";
import type { Postgres } from "../lib/postgres.ts";
import type { Signer } from "../lib/signer.ts";
import { readToken } from "../quotes/token.ts";
import type { Details, Sender } from "./intent.ts";
import type { Jobs } from "./jobs.ts";
import { findOutcomes } from "./outcomes.ts";
import { type Arrival, MAX_PACK, type Pending, type Standing } from "./pending.ts";
import type { Results, Watch } from "./results.ts";

/** How long a read of outcomes may take, and how often one who waits makes one in case a message was lost. */
export const READ_MS = 1000;
/** A record outlives its published result by a moment. So one who finds a record makes the first read this soon. */
const FIRST_READ_MS = 50;

/** Packs are kept small, so that a crowd that arrives at once makes jobs that can take turns. A batch stays whole. */
const ADMISSION = { maxItems: 64, lanes: 16 };

export type Answer =
  | { kind: "decided"; outcome: string }
  | { kind: "pending"; quoteId: string }
  | { kind: "unknown" | "backlog_full" | "unavailable" };

export interface Patience {
  waitMs: number;
  /** Whether the caller has gone. */
  gone(): boolean;
}

export interface IntakeParts {
  signer: Signer;
  pending: Pending;
  results: Results;
  jobs: Jobs;
  /** For reading outcomes. It should give up after READ_MS. */
  postgres: Postgres;
  maxBacklog: number;
  stopping: AbortSignal;
  log: Log;
  /** Hears what Redis made of each pack of attempts. */
  onAdmitted(standings: Standing[]): void;
}

/** The edge's half of an accept: check the token, record the intent, enqueue it, and wait for the outcome. */
export class Intake {
  readonly #admit = pack((arrivals: Arrival[]) => this.#record(arrivals), ADMISSION);
  readonly #peek = pack(
    (lookups: { quoteId: string; owner: string | null }[]) =>
      this.parts.pending.peek(lookups).catch(failed(lookups, this.parts.log)),
    { maxItems: MAX_PACK },
  );
  readonly #read = pack((watches: Watch[]) => this.#readOutcomes(watches), { maxItems: Number.POSITIVE_INFINITY });
  /** How many accepts may be guessed to be new. Each new one earns two guesses, and any other forfeits them all. */
  #guesses = 0;

  constructor(private readonly parts: IntakeParts) {}

  /** Gives an answer for each accept, in order. At most MAX_PACK at a time. */
  async accept(sender: Sender, accepts: (Details & { token: string })[], patience: Patience): Promise<Answer[]> {
    const owner = sender.counterpartyId;
    const arrivals: Arrival[] = [];
    // A token that does not check out records nothing. But it may be its owner's, from under a secret since retired.
    const doubtful: { quoteId: string; owner: string }[] = [];
    const places = accepts.map(({ token, reference, metadata }) => {
      const read = readToken(this.parts.signer, token, owner);
      if (!read) return null;
      const { quoteId, genuine } = read;
      const index =
        (genuine ? arrivals.push({ quoteId, sender, reference, metadata }) : doubtful.push({ quoteId, owner })) - 1;
      return { genuine, index };
    });

    const quoteIds = [...arrivals, ...doubtful].map(({ quoteId }) => quoteId);
    const answers = await this.#answer(quoteIds, owner, patience, async () =>
      doubtful.length === 0
        ? this.#admit(arrivals)
        : (await Promise.all([this.#admit(arrivals), this.#peek(doubtful)])).flat(),
    );
    return places.map((place) => (place && answers[place.index + (place.genuine ? 0 : arrivals.length)]) ?? UNKNOWN);
  }

  /** What is known of an accept, without sending one. A null owner may see anyone's. */
  async poll(quoteId: string, owner: string | null, patience: Patience): Promise<Answer> {
    const [answer] = await this.#answer([quoteId], owner, patience, () => this.#peek([{ quoteId, owner }]));
    return answer ?? UNKNOWN;
  }

  /** Asks Redis, waits on the result channel, and reads Postgres before it gives any answer but an outcome. */
  async #answer(quoteIds: string[], owner: string | null, patience: Patience, ask: () => Promise<Standing[]>) {
    const { results, stopping } = this.parts;
    const deadline = Date.now() + patience.waitMs;
    const watch = results.watch(quoteIds, owner);
    try {
      const standings = await ask();
      for (const standing of standings) if (typeof standing === "object") watch.offer(standing);
      const recorded = quoteIds.filter((_, i) => isRecorded(standings[i]));

      let postgresAnswered = false;
      let readInMs = standings.some(isJoined) ? FIRST_READ_MS : READ_MS;
      do {
        await watch.until(recorded, stopping.aborted ? 0 : Math.min(deadline - Date.now(), readInMs));
        readInMs = READ_MS;
        if (watch.missing().length === 0) break;
        if ((await watch.during(this.#read([watch]), READ_MS))?.[0]) postgresAnswered = true;
      } while (watch.missing(recorded).length > 0 && Date.now() < deadline && !stopping.aborted && !patience.gone());

      return quoteIds.map((quoteId, i): Answer => {
        const [result, standing] = [watch.found.get(quoteId), standings[i]];
        if (result) return result.body === null ? UNKNOWN : { kind: "decided", outcome: result.body };
        if (isRecorded(standing)) return { kind: "pending", quoteId };
        if (standing === "backlog_full") return { kind: standing };
        // We say that nothing was received only after checking both Redis and Postgres.
        const redisAnswered = standing === "absent" || typeof standing === "object";
        return redisAnswered && postgresAnswered ? UNKNOWN : { kind: "unavailable" };
      });
    } finally {
      results.unwatch(watch);
    }
  }

  /**
   * Only new intents need a job, and Redis says which those are. But after a run of new accepts, the next are guessed
   * to be new too, and their job can go right behind their records, in the same write and the same fsync. A wrong guess
   * costs a needless job. Guesses must be earned, so a flood of repeats does not fill the queue.
   */
  async #record(arrivals: Arrival[]): Promise<Standing[]> {
    const { pending, jobs, maxBacklog, log, onAdmitted } = this.parts;
    const guessed = arrivals.length <= this.#guesses;
    if (guessed) this.#guesses -= arrivals.length;
    const admitted = pending.admit(arrivals, maxBacklog).catch(failed(arrivals, log));
    if (guessed) jobs.add(arrivals, lastIsNew(admitted));
    const standings = await admitted;

    const fresh = arrivals.filter((_, i) => standings[i] === "new" || standings[i] === "seconded");
    this.#guesses = fresh.length === arrivals.length ? this.#guesses + 2 * fresh.length : 0;
    if (!guessed) jobs.add(fresh);
    if (fresh.length > 0) log.info({ quoteIds: fresh.map(({ quoteId }) => quoteId) }, "accepts recorded");
    onAdmitted(standings);
    return standings;
  }

  /** Says for each watch whether Postgres answered. */
  async #readOutcomes(watches: Watch[]): Promise<boolean[]> {
    const quoteIds = new Set(watches.flatMap((watch) => watch.missing()));
    try {
      const outcomes = await findOutcomes(this.parts.postgres, [...quoteIds]);
      const byQuote = new Map(outcomes.map((outcome) => [outcome.quoteId, outcome]));
      for (const watch of watches) {
        for (const outcome of watch.missing().map((id) => byQuote.get(id))) if (outcome) watch.offer(outcome);
      }
      return watches.map(() => true);
    } catch (error) {
      reportUnlessOutage(this.parts.log, "outcomes cannot be read", error);
      return watches.map(() => false);
    }
  }
}

const UNKNOWN: Answer = { kind: "unknown" };

const isJoined = (standing?: Standing) => standing === "waiting" || standing === "seconded";
const isRecorded = (standing?: Standing) => standing === "new" || isJoined(standing);

const lastIsNew = (admitted: Promise<Standing[]>) =>
  admitted.then((standings) => standings.at(-1) === "new").catch(() => false);

/** Whatever went wrong in Redis, Postgres can still answer for the accepts that are decided. */
const failed = (items: unknown[], log: Log) => (error: unknown) => {
  reportUnlessOutage(log, "accepts cannot be recorded or looked up", error);
  return items.map((): Standing => (error instanceof Outage ? "unavailable" : "internal_error"));
};
