import { v4, v5 } from "uuid";
import { OutcomeUnknownError } from "./errors.ts";
import type { RetryOptions } from "./retry.ts";
import type { Sending } from "./send.ts";
import { targetOf } from "./skip.ts";
import type { Decision, Intent, Store } from "./store.ts";

const OWNERS = "0c9a1d52-6f0b-4a57-9b57-3f1f6f2b8e41";

/** Keeps each decision from before it is first sent until it is settled. */
export class Journal {
  readonly owner: string;
  /** Part of every intent's id: a repeat in this client is the same intent, and a repeat in another tab is not. */
  readonly #run = v4();
  /** The attempts that this client has made for each unsettled intent. */
  readonly #attempts = new Map<string, number>();
  #lastSavedAt = 0;

  constructor(
    key: string,
    private readonly store: Store | undefined,
  ) {
    this.owner = v5(key.trim(), OWNERS);
  }

  /** Oldest first. */
  async list(): Promise<Intent[]> {
    return [...((await this.store?.list()) ?? [])].sort((a, b) => a.savedAt - b.savedAt);
  }

  intentOf<D extends Decision>(decision: D): Intent<D> {
    // No two have the same time, so that they are resumed in the order in which they were made.
    this.#lastSavedAt = Math.max(Date.now(), this.#lastSavedAt + 0.001);
    return { id: v5(JSON.stringify(decision), this.#run), owner: this.owner, savedAt: this.#lastSavedAt, ...decision };
  }

  /** All or none: the caller of a call that fails here must not find a part of it resumed later. */
  async save(intents: Intent[]): Promise<void> {
    try {
      for (const intent of intents) {
        await this.store?.put(intent.id, intent);
        await this.#supersede(targetOf(intent));
      }
    } catch (error) {
      const unsent = intents.filter(({ id }) => !this.#attempts.has(id));
      const removed = await Promise.all(unsent.map((intent) => this.settle(intent)));
      const left = removed.includes(false) && (await this.list().catch(() => [])).some(isAmong(unsent));
      throw left || unsent.length < intents.length ? new OutcomeUnknownError(error) : error;
    }
  }

  sending(intent: Intent, retrying: RetryOptions, resumed = false): Sending {
    const attempts = () => this.#attempts.get(intent.id) ?? 0;
    let own = 0;
    return {
      ...retrying,
      onAttempt: () => {
        own++;
        this.#attempts.set(intent.id, attempts() + 1);
      },
      inDoubt: async () => resumed || own > 1 || attempts() > 1 || this.#hasTwin(intent),
    };
  }

  /** Says whether it is gone. A store that fails here must not hide an outcome, which `resume` would give again. */
  async settle({ id }: Intent): Promise<boolean> {
    try {
      await this.store?.delete(id);
      this.#attempts.delete(id);
      return true;
    } catch {
      return false;
    }
  }

  /** Marks all but the latest PUT to a target. It cannot wait for `resume`: by then the latest is settled and gone. */
  async #supersede(target: string | undefined): Promise<void> {
    if (!target) return;
    const earlier = (await this.list()).filter((intent) => targetOf(intent) === target).slice(0, -1);
    for (const intent of earlier) {
      if (!intent.superseded) await this.store?.put(intent.id, { ...intent, superseded: true });
    }
  }

  /** Whether an earlier run, or another tab, has the same decision under way. */
  async #hasTwin(intent: Intent): Promise<boolean> {
    const keys = new Set(keysOf(intent));
    const isTwin = (other: Intent) => other.id !== intent.id && keysOf(other).some((key) => keys.has(key));
    return this.list().then(
      (intents) => intents.some(isTwin),
      () => true,
    );
  }
}

const isAmong = (intents: Intent[]) => (intent: Intent) => intents.some(({ id }) => id === intent.id);

const keysOf = (decision: Decision) =>
  "accepts" in decision ? decision.accepts.map(({ token }) => token) : [decision.change.idempotencyKey];
