import { batchesOf } from "./batches.ts";
import type { Connection } from "./connection.ts";
import { itemsAsJson } from "./encode.ts";
import { OutcomeUnknownError } from "./errors.ts";
import type { Journal } from "./journal.ts";
import type { AcceptResult, ChangeResult, Resumed, Unanswered } from "./results.ts";
import type { RetryOptions } from "./retry.ts";
import { sendAccepts, sendChange } from "./send.ts";
import { type Adopt, reasonsToSkip } from "./skip.ts";
import type { Change, Intent } from "./store.ts";
import type { Accept, Order } from "./types.ts";

/** How many stored intents are under way at once. */
const RESUMED_AT_ONCE = 32;

export const ORDERS = "/v1/orders";

type Result = AcceptResult | ChangeResult;

/** Saves each accept or change as an intent, sends it until its answer is final, and only then deletes it. */
export class Outbox {
  constructor(
    private readonly connection: Connection,
    private readonly journal: Journal,
  ) {}

  async accept(accepts: Accept[], retrying: RetryOptions): Promise<AcceptResult[]> {
    const batches = batchesOf(itemsAsJson(accepts).map((accept) => [accept]));
    const intents = batches.map((batch) => this.journal.intentOf({ accepts: batch }));
    await this.#save(intents, retrying);
    // All at once: an accept is in time once it is recorded, so none should wait for another's outcome.
    const results = await orUnknown(
      Promise.all(intents.map((it) => sendAccepts(this.connection, it.accepts, this.journal.sending(it, retrying)))),
    );
    return (await Promise.all(intents.map((intent, i) => this.#close(intent, results[i] ?? [])))).flat();
  }

  /** `keep` is false for a change that holds a secret. */
  async change<Answer>(change: Change, retrying: RetryOptions, keep: boolean): Promise<Answer> {
    const intent = this.journal.intentOf({ change });
    await this.#save(keep ? [intent] : [], retrying);
    const sent = await orUnknown(sendChange<Answer>(this.connection, change, this.journal.sending(intent, retrying)));
    const [result = sent] = await this.#close(intent, [sent]);
    if (result.status === "done") return result.answer;
    throw result.error;
  }

  async resume(retrying: RetryOptions, adopt?: Adopt): Promise<Resumed> {
    const resumed: Resumed = { accepts: [], orders: [], changes: [], skipped: [] };
    const settled: Intent[] = [];
    const independent: Intent[] = [];
    const ordered: Intent[] = [];
    for (const intent of await this.journal.list()) {
      const reasons = reasonsToSkip(intent, this.journal.owner, Date.now());
      if (reasons.some((reason) => !adopt?.(intent, reason))) resumed.skipped.push(intent);
      else ("accepts" in intent || intent.change.path === ORDERS ? independent : ordered).push(intent);
    }

    const finishAll = async (intents: Iterable<Intent>) => {
      for (const intent of intents) {
        const sending = this.journal.sending(intent, retrying, true);
        const results: Result[] = [];
        if ("accepts" in intent) {
          const accepts = await sendAccepts(this.connection, intent.accepts, sending);
          resumed.accepts.push(...accepts);
          results.push(...accepts);
        } else {
          const result = await sendChange<Order>(this.connection, intent.change, sending);
          (intent.change.path === ORDERS ? resumed.orders : resumed.changes).push(result);
          results.push(result);
        }
        if (!results.some(isUnknown)) settled.push(intent);
      }
    };
    const shared = independent.values();
    const lanes = [ordered, ...Array.from({ length: RESUMED_AT_ONCE }, () => shared)];
    await orUnknown(Promise.all(lanes.map(finishAll)));
    // Only now, so that a crash in the middle loses no result that the caller has yet to see.
    await Promise.all(settled.map((intent) => this.journal.settle(intent)));
    return resumed;
  }

  async #save(intents: Intent[], { signal }: RetryOptions): Promise<void> {
    if (signal?.aborted) throw new OutcomeUnknownError(signal.reason);
    await this.journal.save(intents);
  }

  async #close<R extends Result>(intent: Intent, results: R[]): Promise<R[]> {
    if (!results.some(isUnknown) && (await this.journal.settle(intent))) return results;
    // It stays in the store, so what only this key was refused may yet be done under another.
    return results.map((result) =>
      isRefusalOfKey(result) ? { ...result, status: "unknown", error: new OutcomeUnknownError(result.error) } : result,
    );
  }
}

const isUnknown = ({ status }: Result) => status === "unknown";

const isRefusalOfKey = <R extends Result>(result: R): result is R & Unanswered<unknown> =>
  result.status === "refused" && (result.error.code === "unauthorized" || result.error.code === "forbidden");

/** Once something may have been sent, nothing that goes wrong here is a failure of the decision. */
const orUnknown = <T>(sending: Promise<T>) =>
  sending.catch((error) => {
    throw new OutcomeUnknownError(error);
  });
