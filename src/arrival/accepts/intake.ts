import { readToken } from "../../books/quotes/token.ts";
import { batched } from "../../platform/batch.ts";
import { BOUNDS, WAITS } from "../../platform/bounds.ts";
import { groupBy } from "../../platform/collections.ts";
import { assertDefined, Outage } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Turn } from "../../platform/lanes.ts";
import { Lanes } from "../../platform/lanes.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Signer } from "../../platform/signer.ts";
import { within } from "../../platform/time.ts";
import type { Correlation } from "../../platform/tracing.ts";
import type { ArrivalClock } from "../clock.ts";
import type { Inbox, Incoming, Lookup, RecordStatus } from "../inbox/inbox.ts";
import { isNew } from "../inbox/inbox.ts";
import type { Attempt, Details, Sender } from "../inbox/record.ts";
import { findSaved } from "../inbox/saved.ts";
import type { Saver } from "../inbox/saver.ts";
import type { ArrivalOrder } from "../order.ts";
import type { Answer } from "./answer.ts";
import { answerFor, NOT_FOUND } from "./answer.ts";
import type { JobSender } from "./job-sender.ts";
import { findOutcomes } from "./outcome-store.ts";
import type { ResultChannel, Watch } from "./result-channel.ts";

// Step 2 of an accept: the edge checks its token, records it, and waits for the outcome.

/** What a request brings beside its accepts. */
export interface Call extends Correlation {
  /** When the edge had read it, by `performance.now()`. */
  arrivedAt: number;
  /** Its turn at being recorded. */
  turn: Turn;
  /** How long its caller will wait for an outcome. */
  waitMs: number;
  hungUp(): boolean;
  /** Whether a link may accept this quote. The call keeps its place while it waits. Only `false` stops it being recorded. */
  mayRecord?: Promise<boolean | undefined>;
}

export interface IntakeParts {
  signer: Signer;
  inbox: Inbox;
  order: ArrivalOrder;
  clock: ArrivalClock;
  saver: Saver;
  results: ResultChannel;
  jobs: JobSender;
  /** For reading outcomes. */
  postgres: Postgres;
  maxBacklog: number;
  stopping: AbortSignal;
  log: Log;
  /** Hears what Redis made of each batch of attempts. */
  onRecorded(statuses: RecordStatus[]): void;
}

/** The sender of an accept, or whoever polls for one. A null counterparty may see anyone's. */
interface Asker {
  counterpartyId: string | null;
  credentialId?: string;
}

/** A waiting call reads Postgres every `lookupRestMs` for each 200 accepts that it has: a full batch reads a fifth as often. */
const ITEMS_PER_LOOKUP = 200;

export class Intake {
  // Requests that are in flight together share their trips to Redis and Postgres.
  readonly #record = batched((arrivals: Incoming[]) => this.#recordInRedis(arrivals), BOUNDS.batch);
  readonly #peek = batched(
    (lookups: Lookup[]) => this.parts.inbox.peek(lookups).catch(this.#statusesOnFailure(lookups)),
    BOUNDS.batch,
  );
  readonly #lookUp = batched((watches: Watch[]) => this.#readPostgres(watches));
  readonly #lookUpLanes = new Lanes({
    seats: 2 * BOUNDS.batch,
    timeoutMs: WAITS.lookupMs,
    timedOut: () => new Outage("Postgres", "other outcomes are still being read"),
  });

  constructor(private readonly parts: IntakeParts) {}

  /** Gives an answer for each accept, in order. At most a batch at a time. */
  async accept(sender: Sender, accepts: (Details & { token: string })[], call: Call): Promise<Answer[]> {
    const { counterpartyId } = sender;
    const arrivals: Incoming[] = [];
    // A token that does not check out records nothing. But it may be its owner's, from under a secret since retired,
    // so it gets the answer of any accept that its quote has had.
    const badTokens: Lookup[] = [];
    const places = accepts.map((details) => {
      const read = readToken(this.parts.signer, details.token, counterpartyId);
      if (!read) return null;
      const { quoteId, genuine } = read;
      const length = genuine
        ? arrivals.push({ quoteId, sender, details, arrivedAt: call.arrivedAt, call })
        : badTokens.push({ quoteId, owner: counterpartyId });
      return { genuine, index: length - 1 };
    });

    const quoteIds = [...arrivals, ...badTokens].map(({ quoteId }) => quoteId);
    const record = async () =>
      call.mayRecord && (await call.mayRecord) === false
        ? arrivals.map((): RecordStatus => "absent")
        : call.turn(() => this.#record(arrivals)).catch(this.#statusesOnFailure(arrivals));
    const askRedis = async () => {
      const recorded = await this.parts.order.accept({ counterpartyId, quoteIds }, record);
      return badTokens.length > 0 ? [...recorded, ...(await this.#peek(badTokens))] : recorded;
    };
    const answers = await this.#answer(quoteIds, sender, call, askRedis);
    return places.map((place) => (place && answers[place.index + (place.genuine ? 0 : arrivals.length)]) ?? NOT_FOUND);
  }

  /** What is known of an accept, without sending one. A null owner may see anyone's. */
  async poll(quoteId: string, owner: string | null, call: Call): Promise<Answer> {
    const askRedis = () => this.#peek([{ quoteId, owner }]);
    return (await this.#answer([quoteId], { counterpartyId: owner }, call, askRedis))[0] ?? NOT_FOUND;
  }

  /** Asks Redis, waits for results, saves what is still undecided, and only then chooses each answer. */
  async #answer(quoteIds: string[], asker: Asker, call: Call, askRedis: () => Promise<RecordStatus[]>) {
    const { results, saver, postgres } = this.parts;
    const lane = asker.counterpartyId ?? "";
    postgres.assertNotRewound();
    const watch = results.watch(quoteIds, asker.counterpartyId);
    try {
      const statuses = await askRedis();
      const wasSaved = (quoteId: string) => watch.saved.get(quoteId)?.some((attempt) => isBy(asker, attempt));
      const undecided = () => watch.missing(quoteIds.filter((id, i) => isRecorded(statuses[i]) || wasSaved(id)));
      const postgresAnswered = await this.#waitForResults(lane, watch, undecided, call);

      const unsaved = undecided().filter((id) => !wasSaved(id));
      const saved = unsaved.length > 0 ? await saver.makeSafe(lane, unsaved) : undefined;
      // If a Redis record has vanished, a worker has probably just committed. Read Postgres once more.
      if (postgresAnswered && watch.missing(unsaved).some((id) => !saved?.has(id)))
        await this.#askPostgres(lane, watch);

      postgres.assertNotRewound();
      return quoteIds.map((quoteId, i) =>
        answerFor(quoteId, {
          result: watch.found.get(quoteId),
          saved: saved?.get(quoteId) ?? (wasSaved(quoteId) ? "safe" : undefined),
          status: assertDefined(statuses[i]),
          postgresAnswered,
        }),
      );
    } finally {
      results.unwatch(watch);
    }
  }

  /** Unless the result channel brings every outcome, it reads Postgres at least once, and says whether that answered. */
  async #waitForResults(lane: string, watch: Watch, undecided: () => string[], call: Call): Promise<boolean> {
    const timeLeft = () =>
      this.parts.stopping.aborted || call.hungUp() ? 0 : call.arrivedAt + call.waitMs - performance.now();
    let postgresAnswered = false;
    do {
      await watch.until(
        undecided(),
        Math.min(timeLeft(), WAITS.lookupRestMs * Math.ceil(watch.quoteIds.length / ITEMS_PER_LOOKUP)),
      );
      if (watch.missing().length === 0) break;
      postgresAnswered = await this.#askPostgres(lane, watch);
    } while (undecided().length > 0 && timeLeft() >= 1);
    return postgresAnswered;
  }

  async #askPostgres(lane: string, watch: Watch): Promise<boolean> {
    const lookUp = () => within(WAITS.lookupMs, this.#lookUp([watch]));
    const answered = await this.#lookUpLanes
      .run(lane, watch.missing().length, lookUp)
      .catch((error) => reportUnlessOutage(this.parts.log, "outcomes cannot be read", error));
    return answered !== undefined;
  }

  async #recordInRedis(arrivals: Incoming[]): Promise<RecordStatus[]> {
    const { inbox, jobs, maxBacklog, clock, log, onRecorded } = this.parts;
    const statuses = await inbox.admit(arrivals, maxBacklog, clock).catch(this.#statusesOnFailure(arrivals));
    const fresh = arrivals.filter((_, i) => isNew(statuses[i]));
    for (const [message, these] of groupBy(arrivals, (_, i) => logMessageOf(statuses[i]))) {
      const [quoteIds, requestIds] = [these.map(({ quoteId }) => quoteId), these.map(({ call }) => call?.requestId)];
      log.info({ quoteIds, requestIds }, message);
    }
    jobs.add(fresh.map(({ quoteId, sender }) => ({ quoteId, counterpartyId: sender.counterpartyId })));
    onRecorded(statuses);
    return statuses;
  }

  /** Tells watches what Postgres holds of their quotes. */
  async #readPostgres(watches: Watch[]): Promise<never[]> {
    const quoteIds = [...new Set(watches.flatMap((watch) => watch.missing()))];
    // In this order, since an attempt that is no longer saved has its outcome by then.
    const read = (tx: Transaction) => tx.commit(findSaved(quoteIds), findOutcomes(quoteIds));
    const [saved, outcomes] = await this.parts.postgres.transaction(read, "prepared");
    const byQuote = new Map(outcomes.map((outcome) => [outcome.quoteId, outcome]));
    for (const watch of watches) {
      for (const quoteId of watch.missing()) {
        const outcome = byQuote.get(quoteId);
        if (outcome) watch.offer(outcome);
        else watch.saved.set(quoteId, saved.get(quoteId) ?? []);
      }
    }
    return [];
  }

  /** Whatever went wrong in Redis, Postgres can still answer for the accepts that are decided. */
  #statusesOnFailure(items: unknown[]) {
    return (error: unknown) => {
      reportUnlessOutage(this.parts.log, "accepts cannot be recorded or looked up", error);
      return items.map((): RecordStatus => (error instanceof Outage ? "unavailable" : "internal_error"));
    };
  }
}

const isRecorded = (status?: RecordStatus) => isNew(status) || status === "waiting";

function logMessageOf(status?: RecordStatus): string {
  if (isNew(status)) return "accepts recorded";
  return status === "waiting" ? "accepts repeated" : "accepts not recorded";
}

const isBy = ({ counterpartyId, credentialId }: Asker, attempt: Attempt) =>
  (counterpartyId ?? attempt.counterpartyId) === attempt.counterpartyId &&
  (credentialId ?? attempt.credentialId) === attempt.credentialId;
