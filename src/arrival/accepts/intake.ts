import { readToken } from "../../books/quotes/token.ts";
import { batched } from "../../platform/batch.ts";
import { Outage } from "../../platform/errors.ts";
import { reportUnlessOutage } from "../../platform/internal-errors.ts";
import type { Log } from "../../platform/log.ts";
import type { Postgres } from "../../platform/postgres/pool.ts";
import type { Transaction } from "../../platform/postgres/transaction.ts";
import type { Signer } from "../../platform/signer.ts";
import { within } from "../../platform/time.ts";
import type { ArrivalClock } from "../clock.ts";
import { type Inbox, type Incoming, isNew, type Lookup, MAX_BATCH, type RecordStatus } from "../inbox/inbox.ts";
import type { Attempt, Details, Sender } from "../inbox/record.ts";
import { findSaved } from "../inbox/saved.ts";
import type { Saver } from "../inbox/saver.ts";
import type { JobSender } from "./job-sender.ts";
import { findOutcomes } from "./outcome-store.ts";
import type { ResultChannel, Watch } from "./result-channel.ts";

// Step 2 of an accept: the edge checks its token, records it, puts a job on the queue, and waits for the outcome.

/** How long a read of outcomes from Postgres may take. */
export const LOOKUP_MS = 1000;
const CALLERS_PER_LOOKUP = 200;
/** A message on the result channel can be lost, so a caller who waits also has Postgres asked this often. */
const RECHECK_MS = 1000;

export type Answer =
  | { kind: "decided"; outcome: string }
  | { kind: "pending"; quoteId: string }
  | { kind: "not_found" | "backlog_full" | "unavailable" };

/** How long a caller will wait for an outcome. */
export interface Wait {
  waitMs: number;
  /** Whether the caller has hung up. */
  gone(): boolean;
}

export interface IntakeParts {
  signer: Signer;
  inbox: Inbox;
  clock: ArrivalClock;
  saver: Saver;
  results: ResultChannel;
  jobs: JobSender;
  /** For reading outcomes. It should give up after LOOKUP_MS. */
  postgres: Postgres;
  maxBacklog: number;
  stopping: AbortSignal;
  log: Log;
  /** Hears what Redis made of each batch of attempts. */
  onRecorded(statuses: RecordStatus[]): void;
}

export class Intake {
  // Requests that are in flight together share their trips to Redis and Postgres.
  readonly #record = batched((arrivals: Incoming[]) => this.#recordInRedis(arrivals), MAX_BATCH);
  readonly #peek = batched(
    (lookups: Lookup[]) => this.parts.inbox.peek(lookups).catch(this.#failed(lookups)),
    MAX_BATCH,
  );
  readonly #lookUp = batched((watches: Watch[]) => this.#readPostgres(watches), CALLERS_PER_LOOKUP);

  constructor(private readonly parts: IntakeParts) {}

  /** Gives an answer for each accept, in order. At most MAX_BATCH at a time. */
  async accept(sender: Sender, accepts: (Details & { token: string })[], wait: Wait): Promise<Answer[]> {
    const owner = sender.counterpartyId;
    const arrivals: Incoming[] = [];
    // A token that does not check out records nothing. But it may be its owner's, from under a secret since retired,
    // so it gets the answer of any accept that its quote has had.
    const doubtful: Lookup[] = [];
    const places = accepts.map((details) => {
      const read = readToken(this.parts.signer, details.token, owner);
      if (!read) return null;
      const { quoteId, genuine } = read;
      const length = genuine ? arrivals.push({ quoteId, sender, details }) : doubtful.push({ quoteId, owner });
      return { genuine, index: length - 1 };
    });

    const quoteIds = [...arrivals, ...doubtful].map(({ quoteId }) => quoteId);
    const askRedis = async () => (await Promise.all([this.#record(arrivals), this.#peek(doubtful)])).flat();
    const answers = await this.#answer(quoteIds, sender, wait, askRedis);
    return places.map((place) => (place && answers[place.index + (place.genuine ? 0 : arrivals.length)]) ?? NOT_FOUND);
  }

  /** What is known of an accept, without sending one. A null owner may see anyone's. */
  async poll(quoteId: string, owner: string | null, wait: Wait): Promise<Answer> {
    const [answer] = await this.#answer([quoteId], { counterpartyId: owner }, wait, () =>
      this.#peek([{ quoteId, owner }]),
    );
    return answer ?? NOT_FOUND;
  }

  /** Asks Redis, waits on the result channel, and reads Postgres before it gives any answer but an outcome. */
  async #answer(quoteIds: string[], asker: Asker, wait: Wait, askRedis: () => Promise<RecordStatus[]>) {
    const { results, saver, stopping } = this.parts;
    this.parts.postgres.assertNotRewound();
    const deadline = Date.now() + wait.waitMs;
    const timeLeft = () => (stopping.aborted || wait.gone() ? 0 : deadline - Date.now());
    const watch = results.watch(quoteIds, asker.counterpartyId);
    const isSaved = (quoteId: string) => watch.saved.get(quoteId)?.some((attempt) => isBy(asker, attempt));
    const askPostgres = async () => (await within(LOOKUP_MS, this.#lookUp([watch])))?.[0] === true;
    try {
      const statuses = await askRedis();
      for (const status of statuses) if (typeof status === "object") watch.offer(status);
      const undecided = () => watch.missing(quoteIds.filter((id, i) => isRecorded(statuses[i]) || isSaved(id)));

      let postgresAnswered = false;
      do {
        await watch.until(undecided(), Math.min(timeLeft(), RECHECK_MS));
        if (watch.missing().length === 0) break;
        postgresAnswered = await askPostgres();
      } while (undecided().length > 0 && timeLeft() > 0);

      const unsaved = undecided().filter((id) => !isSaved(id));
      const fates = await saver.makeSafe(unsaved);
      // A record that has just gone has, as a rule, just been decided.
      if (postgresAnswered && watch.missing(unsaved).some((id) => !fates.has(id))) await askPostgres();

      this.parts.postgres.assertNotRewound();
      // The surest knowledge first: an outcome, then a promise that there will be one, then why there is neither.
      return quoteIds.map((quoteId, i): Answer => {
        const [result, status] = [watch.found.get(quoteId), statuses[i]];
        if (result) return result.body === null ? NOT_FOUND : { kind: "decided", outcome: result.body };
        if (fates.get(quoteId) === "no_quote") return NOT_FOUND;
        if (fates.has(quoteId) || isSaved(quoteId)) return { kind: "pending", quoteId };
        if (status === "backlog_full") return { kind: status };
        // We say that nothing was received only after checking both Redis and Postgres.
        const redisAnswered = status === "absent" || typeof status === "object";
        return redisAnswered && postgresAnswered ? NOT_FOUND : { kind: "unavailable" };
      });
    } finally {
      results.unwatch(watch);
    }
  }

  /** Once recorded, an accept is decided whatever becomes of its job. A repeat joins the record, and needs no job. */
  async #recordInRedis(arrivals: Incoming[]): Promise<RecordStatus[]> {
    const { inbox, jobs, maxBacklog, clock, log, onRecorded } = this.parts;
    const recording = inbox.admit(arrivals, maxBacklog, clock).catch(this.#failed(arrivals));
    void jobs.add(arrivals, recording);
    const statuses = await recording;
    const fresh = arrivals.filter((_, i) => isNew(statuses[i]));
    if (fresh.length > 0) log.info({ quoteIds: fresh.map(({ quoteId }) => quoteId) }, "accepts recorded");
    onRecorded(statuses);
    return statuses;
  }

  /** Tells watches what Postgres holds of their quotes, and says for each whether it answered. */
  async #readPostgres(watches: Watch[]): Promise<boolean[]> {
    const quoteIds = [...new Set(watches.flatMap((watch) => watch.missing()))];
    try {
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
      return watches.map(() => true);
    } catch (error) {
      reportUnlessOutage(this.parts.log, "outcomes cannot be read", error);
      return watches.map(() => false);
    }
  }

  /** Whatever went wrong in Redis, Postgres can still answer for the accepts that are decided. */
  #failed(items: unknown[]) {
    return (error: unknown) => {
      reportUnlessOutage(this.parts.log, "accepts cannot be recorded or looked up", error);
      return items.map((): RecordStatus => (error instanceof Outage ? "unavailable" : "internal_error"));
    };
  }
}

const NOT_FOUND: Answer = { kind: "not_found" };

const isRecorded = (status?: RecordStatus) => isNew(status) || status === "waiting";

/** The sender of an accept, or whoever polls for one. A null counterparty may see anyone's. */
interface Asker {
  counterpartyId: string | null;
  credentialId?: string;
}

const isBy = ({ counterpartyId, credentialId }: Asker, attempt: Attempt) =>
  (counterpartyId ?? attempt.counterpartyId) === attempt.counterpartyId &&
  (credentialId ?? attempt.credentialId) === attempt.credentialId;
