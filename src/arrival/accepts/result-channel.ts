import type { Running } from "../../platform/every.ts";
import type { Log } from "../../platform/log.ts";
import { Subscription } from "../../platform/subscription.ts";
import type { Attempt } from "../inbox/record.ts";
import type { Result } from "./outcome.ts";

const UUID_LENGTH = 36;

/** One request's interest in some quotes. */
export class Watch {
  readonly found = new Map<string, Result>();
  /** The attempts that Postgres was last seen to hold, by quote. */
  readonly saved = new Map<string, Attempt[]>();
  #awaited: Set<string> | null = null;
  #wake: (() => void) | null = null;

  /** With an owner, it takes no notice of anyone else's results. */
  constructor(
    readonly quoteIds: string[],
    private readonly owner: string | null,
  ) {}

  offer(result: Result): void {
    if (this.owner !== null && this.owner !== result.counterpartyId) return;
    this.found.set(result.quoteId, result);
    this.#awaited?.delete(result.quoteId);
    if (this.#awaited?.size === 0) this.#wake?.();
  }

  missing(quoteIds = this.quoteIds): string[] {
    return quoteIds.filter((id) => !this.found.has(id));
  }

  /** Resolves when these quotes all have results, or the time is up. */
  until(quoteIds: string[], ms: number): Promise<void> {
    this.#awaited = new Set(this.missing(quoteIds));
    if (this.#awaited.size === 0 || ms <= 0) return Promise.resolve();
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

/** An edge's one subscription to the result channel. It is only a shortcut: whoever waits also asks Postgres. */
export class ResultChannel implements Running {
  readonly #watches = new Map<string, Set<Watch>>();
  readonly #subscription: Subscription;

  constructor(redisUrl: string, prefix: string) {
    this.#subscription = new Subscription(redisUrl, `${prefix}:results`, (lines) => this.#deliver(lines));
  }

  subscribe(log: Log): Promise<void> {
    return this.#subscription.start("results", log);
  }

  /** Watch before you look, and nothing that is published in between is missed. */
  watch(quoteIds: string[], owner: string | null): Watch {
    const watch = new Watch(quoteIds, owner);
    for (const id of quoteIds) this.#watches.set(id, (this.#watches.get(id) ?? new Set()).add(watch));
    return watch;
  }

  unwatch(watch: Watch): void {
    for (const id of watch.quoteIds) {
      const watches = this.#watches.get(id);
      if (watches?.delete(watch) && watches.size === 0) this.#watches.delete(id);
    }
  }

  close(): Promise<void> {
    return this.#subscription.close();
  }

  #deliver(lines: string): void {
    for (const line of lines.split("\n")) {
      const quoteId = line.slice(0, UUID_LENGTH);
      const watches = this.#watches.get(quoteId);
      if (!watches) continue;
      const tab = line.indexOf("\t", UUID_LENGTH + 1);
      const result = { quoteId, counterpartyId: line.slice(UUID_LENGTH + 1, tab), body: line.slice(tab + 1) || null };
      for (const watch of watches) watch.offer(result);
    }
  }
}
